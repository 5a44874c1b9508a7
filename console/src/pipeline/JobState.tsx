import { useMutation } from "@tanstack/react-query";
import { api, type Schemas } from "../api/client";
import type { Job } from "../api/jobs";
import { refreshPipeline } from "../api/pipelines";
import { Button, Gate, Notice, ProblemCard, Row, Spinner, toastFailure } from "../kit";
import { count, plural } from "../lib/format";

export type Outcome = Schemas["JobOutcome"];

const titles: Record<Job["kind"], string> = {
  verify: "Verification",
  repair: "Repair",
  retry: "Quarantine retry",
  discard: "Quarantine discard",
  resync: "Resync",
  copy: "Copy",
  approve: "Approved step",
  keep: "Declined step",
  wait: "Catch-up",
};

export const jobTitle = ({ kind, entities }: Job) =>
  `${titles[kind]} of ${plural(entities, "entity", "entities")}`;

const differenceKinds = ["missing", "extra", "different"] as const;

/** How many rows were found to differ, and were not repaired. */
export const remaining = (outcome: Outcome) =>
  differenceKinds.reduce((sum, kind) => sum + BigInt(outcome[kind] ?? 0), 0n) -
  BigInt(outcome.repaired ?? 0);

/** As "1,000 rows compared: 2 missing, 1 different". */
export function describeOutcome(outcome: Outcome): string {
  const parked = isParked(outcome) ? `, ${count(outcome.quarantined ?? 0)} in quarantine` : "";
  if (outcome.rows_copied !== undefined)
    return `${plural(outcome.rows_copied, "row")} copied${parked}`;
  if (outcome.rows === undefined) return `Done${parked}`;
  const found = [...differenceKinds, "repaired" as const]
    .filter((kind) => (outcome[kind] ?? "0") !== "0")
    .map((kind) => `${count(outcome[kind] ?? 0)} ${kind}`);
  return `${plural(outcome.rows, "row")} compared: ${found.join(", ") || "no differences"}${parked}`;
}

export const isParked = (outcome: Outcome) => (outcome.quarantined ?? "0") !== "0";

/** How it went, in a word or two. */
export const jobVerdict = ({ state, ok }: Job) =>
  state === "done" && ok === false ? "found differences" : state;

/** A job that has no result: it is running, has failed, or was cancelled or interrupted. */
export function JobState({ pipeline, job }: { pipeline: string; job: Job }) {
  const cancelling = useMutation({
    mutationFn: () =>
      api.POST("/pipelines/{pipeline}/jobs/{job}/cancel", {
        params: { path: { pipeline, job: job.id } },
      }),
    onSuccess: () => refreshPipeline(pipeline),
    onError: toastFailure,
  });
  if (job.state === "cancelled") return <Notice>{jobTitle(job)} was cancelled.</Notice>;
  if (job.state !== "running")
    return job.problems.map((problem) => (
      <ProblemCard key={JSON.stringify(problem)} problem={problem} />
    ));
  return (
    <Row gap={3}>
      <Spinner label={`${jobTitle(job)} is running`} />
      <Gate least="operator">
        <Button small busy={cancelling.isPending} onClick={() => cancelling.mutate()}>
          Cancel job
        </Button>
      </Gate>
    </Row>
  );
}
