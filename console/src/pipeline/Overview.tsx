import { Plus, Table2 } from "lucide-react";
import { Link } from "react-router-dom";
import { useJobs } from "../api/jobs";
import type { Status } from "../api/pipelines";
import { useHasRole } from "../api/session";
import { Card, EmptyState, Finding, LinkButton, Notice, ProblemCard } from "../kit";
import { pipelinePath } from "../lib/paths";
import { approvalOf } from "../pipelines/states";
import { ActionButton } from "./ActionButton";
import { EntityList } from "./EntityList";
import { jobTitle } from "./JobState";
import { useEntityActions } from "./useEntityActions";
import { Vitals } from "./Vitals";
import { describe } from "./WithEntities";
import { WithStatus } from "./WithStatus";

/** Those that are running, and the latest if it failed. */
function JobNotices({ pipeline }: { pipeline: string }) {
  const jobs = useJobs(pipeline).data ?? [];
  return jobs
    .filter(({ state }, index) => state === "running" || (state === "failed" && index === 0))
    .map((job) => (
      <Notice key={job.id} tone={job.state === "failed" ? "danger" : "info"}>
        <p>
          {jobTitle(job)} {job.state === "failed" ? "failed" : "is running"}.{" "}
          <Link to={pipelinePath(pipeline, `/jobs?job=${job.id}`)}>Show the job</Link>
        </p>
      </Notice>
    ));
}

function Approvals({ status }: { status: Status }) {
  const { actionsFor, dialog } = useEntityActions(status.name);
  const waiting = status.entities.filter(approvalOf);
  const [first, second] = waiting;
  const { approve } = actionsFor(waiting);
  return (
    <>
      {first && (
        <Notice tone="warning">
          <strong>
            {describe(waiting)} {second ? "wait" : "waits"} for approval.
          </strong>
          {!second && (
            <p>
              <Finding>{first.problem?.summary ?? ""}</Finding>
            </p>
          )}
          <div>
            {approve ? (
              <ActionButton small action={{ ...approve, label: "Review" }} />
            ) : (
              "An editor or an admin can give it."
            )}
          </div>
        </Notice>
      )}
      {dialog}
    </>
  );
}

function NoEntities({ pipeline }: { pipeline: string }) {
  const add = useHasRole("editor") && (
    <LinkButton to={pipelinePath(pipeline, "/add")} variant="primary" icon={Plus}>
      Choose tables
    </LinkButton>
  );
  return (
    <Card>
      <EmptyState icon={Table2} title="No entities yet" action={add}>
        An entity is one table of the source, going to one target.
      </EmptyState>
    </Card>
  );
}

export default function Overview() {
  return (
    <WithStatus>
      {(status) => (
        <>
          {status.problem && (
            <ProblemCard
              problem={status.problem}
              tone={status.health === "error" ? "danger" : "warning"}
            />
          )}
          <Approvals status={status} />
          <JobNotices pipeline={status.name} />
          {status.entities.length === 0 ? (
            <NoEntities pipeline={status.name} />
          ) : (
            <>
              <Vitals status={status} />
              <EntityList status={status} />
            </>
          )}
        </>
      )}
    </WithStatus>
  );
}
