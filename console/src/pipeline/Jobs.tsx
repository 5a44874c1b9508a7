import { useMutation } from "@tanstack/react-query";
import { Hourglass, ScanSearch } from "lucide-react";
import { Link } from "react-router-dom";
import { api, call } from "../api/client";
import { type Job, useJob, useJobs } from "../api/jobs";
import { idOf, refreshPipeline, useStatus } from "../api/pipelines";
import {
  Advice,
  Badge,
  Card,
  EmptyState,
  Gate,
  Loaded,
  Row,
  Select,
  Spacer,
  Table,
  Time,
  toastFailure,
} from "../kit";
import { dateTime, duration } from "../lib/format";
import { entityPath, usePipelineName } from "../lib/paths";
import { useUrlState } from "../lib/useUrlState";
import { ActionButton } from "./ActionButton";
import {
  describeOutcome,
  isParked,
  JobState,
  jobTitle,
  jobVerdict,
  type Outcome,
  remaining,
} from "./JobState";
import { useEntityActions } from "./useEntityActions";

function verdictOf(outcome: Outcome) {
  if (outcome.problem) return { rank: 0, tone: "danger", label: "Failed" } as const;
  if (outcome.outdated && outcome.rows !== undefined)
    return { rank: 2, tone: "neutral", label: "Outdated" } as const;
  if (outcome.unrepaired) return { rank: 0, tone: "danger", label: "Not repaired" } as const;
  if (remaining(outcome) > 0n) return { rank: 1, tone: "warning", label: "Differs" } as const;
  if (isParked(outcome)) return { rank: 1, tone: "warning", label: "Quarantine" } as const;
  return { rank: 3, tone: "good", label: outcome.rows === undefined ? "Done" : "Equal" } as const;
}

function detailsOf(outcome: Outcome, kind: Job["kind"]): string {
  const { problem, unrepaired, outdated } = outcome;
  if (problem) return [problem.summary, problem.cause, problem.fix].join(" ");
  if (kind === "wait" && !isParked(outcome)) return "It had all that was committed before.";
  const since = outdated && "The entity has been copied, changed or repaired since.";
  const more = [unrepaired?.cause, unrepaired?.fix, since].filter(Boolean);
  return [describeOutcome(outcome), more.join(" ")].filter(Boolean).join(". ");
}

interface OutcomesProps {
  pipeline: string;
  kind: Job["kind"];
  outcomes: Outcome[];
}

function Outcomes({ pipeline, kind, outcomes }: OutcomesProps) {
  return (
    <Table label="Results">
      <thead>
        <tr>
          <th>Source table</th>
          <th>Target</th>
          <th>Result</th>
          <th className="wide-only">Details</th>
        </tr>
      </thead>
      <tbody>
        {outcomes
          .toSorted((a, b) => verdictOf(a).rank - verdictOf(b).rank)
          .map((outcome) => (
            <tr key={idOf(outcome)}>
              <th scope="row">
                <Link to={entityPath(pipeline, outcome)}>{outcome.table}</Link>
              </th>
              <td>{outcome.target}</td>
              <td>
                <Badge tone={verdictOf(outcome).tone}>{verdictOf(outcome).label}</Badge>
              </td>
              <td className="muted wide-only">
                <Advice>{detailsOf(outcome, kind)}</Advice>
              </td>
            </tr>
          ))}
      </tbody>
    </Table>
  );
}

function JobCard({ pipeline, job }: { pipeline: string; job: Job }) {
  const outcomes = job.result?.entities;
  const lasted = job.finished ? Date.parse(job.finished) - Date.parse(job.started) : undefined;
  const took = lasted !== undefined && `, and took ${lasted ? duration(lasted) : "under a second"}`;
  return (
    <Card
      flush={!!outcomes}
      title={jobTitle(job)}
      description={
        <>
          Started at <Time>{job.started}</Time>
          {job.schedule && ` by the schedule ${job.schedule}`}
          {took}.
        </>
      }
    >
      {outcomes ? (
        <Outcomes pipeline={pipeline} kind={job.kind} outcomes={outcomes} />
      ) : (
        job.state !== "done" && <JobState pipeline={pipeline} job={job} />
      )}
    </Card>
  );
}

export default function Jobs() {
  const pipeline = usePipelineName();
  const jobs = useJobs(pipeline);
  const [chosen, choose] = useUrlState("job");
  const id = chosen || jobs.data?.[0]?.id;
  const job = useJob(pipeline, id, jobs.data);
  const { verify } = useEntityActions(pipeline).actionsFor(
    useStatus(pipeline).data?.entities ?? [],
    { isAll: true },
  );
  const waiting = useMutation({
    mutationFn: () =>
      call(api.POST("/pipelines/{pipeline}/wait", { params: { path: { pipeline } }, body: {} })),
    onSuccess: (started) => refreshPipeline(pipeline).then(() => choose(started.id)),
    onError: toastFailure,
  });
  const wait = { label: "Wait until caught up", icon: Hourglass, onSelect: () => waiting.mutate() };
  const actions = (
    <Row>
      <Gate least="operator">
        <ActionButton action={!!verify && wait} />
      </Gate>
      <ActionButton action={verify} of="all" />
    </Row>
  );
  return (
    <Loaded query={jobs}>
      {(all) =>
        all.length === 0 ? (
          <Card>
            <EmptyState icon={ScanSearch} title="No jobs yet" action={actions}>
              Verifications, repairs and one-off copies are kept here.
            </EmptyState>
          </Card>
        ) : (
          <>
            <Row>
              <Select aria-label="Job" value={id} onChange={(event) => choose(event.target.value)}>
                {all.map((each) => (
                  <option key={each.id} value={each.id}>
                    {dateTime(each.started)} · {jobTitle(each)} · {jobVerdict(each)}
                  </option>
                ))}
              </Select>
              <Spacer />
              {actions}
            </Row>
            <Loaded query={job}>{(one) => <JobCard pipeline={pipeline} job={one} />}</Loaded>
          </>
        )
      }
    </Loaded>
  );
}
