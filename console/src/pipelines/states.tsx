import type { Entity, EntityState, Summary } from "../api/pipelines";
import { Badge, type Tone } from "../kit";

/** The worst first. */
export const states = ["error", "copying", "active", "hold"] as const satisfies EntityState[];

/** Lists set what waits for approval apart, whatever its state. */
export type Group = EntityState | "approval";

export const groups = ["error", "approval", "copying", "active", "hold"] as const satisfies Group[];

/** The step that it waits on, if it does. */
export const approvalOf = ({ problem }: Entity) =>
  problem?.code === "entity.needs_approval" ? problem : undefined;

export const groupOf = (entity: Entity): Group => (approvalOf(entity) ? "approval" : entity.state);

export const pipelineGroupOf = ({ health, needs_approval }: Summary): Group =>
  needs_approval > 0 && health !== "error" ? "approval" : health;

export const stateLooks: Record<Group, { label: string; tone: Tone }> = {
  error: { label: "Error", tone: "danger" },
  approval: { label: "Needs approval", tone: "warning" },
  copying: { label: "Copying", tone: "info" },
  active: { label: "Active", tone: "good" },
  hold: { label: "On hold", tone: "neutral" },
};

export function StateBadge({ state }: { state: Group }) {
  return (
    <Badge dot tone={stateLooks[state].tone}>
      {stateLooks[state].label}
    </Badge>
  );
}

const reasons: Record<string, string> = {
  new: "Not started yet",
  paused: "Paused",
  copied: "Copied, and not following changes",
  starting: "Starting",
  "schema change": "Held by a schema change",
  approval: "Waiting for approval",
  dropped: "Its source table was dropped",
};

export const holdReason = ({ reason }: Entity) => reasons[reason ?? ""] ?? reason;

/** Whether a person is what it waits for. */
export const awaitsStart = ({ reason }: Entity) =>
  reason === "new" || reason === "paused" || reason === "copied";
