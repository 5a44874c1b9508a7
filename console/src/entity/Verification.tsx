import { useMutation } from "@tanstack/react-query";
import { ScanSearch, Wrench } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client";
import { useJob, useJobs } from "../api/jobs";
import { type Entity, idOf, refreshPipeline } from "../api/pipelines";
import {
  ActionDialog,
  Button,
  Card,
  Failure,
  Gate,
  Notice,
  ProblemCard,
  Table,
  Time,
} from "../kit";
import { plural, sentenceCase } from "../lib/format";
import { requestFor } from "../pipeline/EntityDialogs";
import { describeOutcome, JobState, type Outcome, remaining } from "../pipeline/JobState";

/** Whether the comparison no longer says how the entity stands. */
const hasMovedOn = (entity: Entity, outcome: Outcome) =>
  !!outcome.outdated ||
  entity.state === "copying" ||
  (!outcome.problem && BigInt(entity.quarantined) > BigInt(outcome.quarantined ?? 0));

function Findings({ outcome, isOutdated }: { outcome: Outcome; isOutdated: boolean }) {
  if (isOutdated)
    return (
      <Notice>
        <strong>That result is out of date.</strong> The entity has been copied, changed or repaired
        since, or has had rows refused. Verify it again.
      </Notice>
    );
  if (outcome.problem) return <ProblemCard problem={outcome.problem} />;
  const samples = outcome.samples ?? [];
  return (
    <>
      <Notice tone={remaining(outcome) > 0n ? "warning" : "good"}>
        <strong>{describeOutcome(outcome)}.</strong>
      </Notice>
      {outcome.unrepaired && <ProblemCard problem={outcome.unrepaired} />}
      {samples.length > 0 && (
        <Table label="Differences">
          <thead>
            <tr>
              <th>Key, up to ten of each kind</th>
              <th>On the target</th>
              <th>Columns</th>
            </tr>
          </thead>
          <tbody>
            {samples.map(({ key, kind, columns, is_repaired }) => (
              <tr key={`${kind} ${key}`}>
                <td className="mono">{key}</td>
                <td>{is_repaired ? `Was ${kind}, now repaired` : sentenceCase(kind)}</td>
                <td className="mono">{columns.join(", ")}</td>
              </tr>
            ))}
          </tbody>
        </Table>
      )}
    </>
  );
}

export function Verification({ pipeline, entity }: { pipeline: string; entity: Entity }) {
  const [isAsking, setAsking] = useState(false);
  const jobs = useJobs(pipeline, entity).data;
  const latest = jobs?.find(({ kind }) => kind === "verify" || kind === "repair");
  const job = useJob(pipeline, latest?.id, jobs).data;
  const outcome = job?.result?.entities?.find((each) => idOf(each) === idOf(entity));
  const isOutdated = !!outcome && hasMovedOn(entity, outcome);
  const differing = outcome && !isOutdated ? remaining(outcome) : 0n;

  const begin = (path: "/pipelines/{pipeline}/verify" | "/pipelines/{pipeline}/repair") =>
    api.POST(path, requestFor(pipeline, [entity])).then(() => refreshPipeline(pipeline));
  const verifying = useMutation({ mutationFn: () => begin("/pipelines/{pipeline}/verify") });

  const actions = (
    <Gate least="operator">
      <Gate least="editor">
        {differing > 0n && (
          <Button variant="primary" icon={Wrench} onClick={() => setAsking(true)}>
            Repair
          </Button>
        )}
      </Gate>
      <Button
        icon={ScanSearch}
        busy={verifying.isPending || latest?.state === "running"}
        onClick={(event) => event.detail < 2 && verifying.mutate()}
      >
        Verify
      </Button>
    </Gate>
  );
  const description = job ? (
    <>
      Last run at <Time>{job.started}</Time>.
    </>
  ) : (
    "Compares every row and value with the source, even under load."
  );
  return (
    <>
      <Card title="Verification" description={description} actions={actions}>
        {(job || verifying.error) && (
          <>
            <Failure error={verifying.error} />
            {outcome ? (
              <Findings outcome={outcome} isOutdated={isOutdated} />
            ) : (
              job && <JobState pipeline={pipeline} job={job} />
            )}
          </>
        )}
      </Card>
      {isAsking && (
        <ActionDialog
          danger
          title={`Repair ${plural(differing, "row")}?`}
          verb="Repair"
          action={() => begin("/pipelines/{pipeline}/repair")}
          onClose={() => setAsking(false)}
        >
          <p>
            The tables are compared again. Missing and different rows are written to {entity.to} on{" "}
            {entity.target}.
          </p>
          <Notice tone="warning">
            Every row that the source lacks is deleted from it, also those that Rowtide did not
            write. No further approval is asked for.
          </Notice>
        </ActionDialog>
      )}
    </>
  );
}
