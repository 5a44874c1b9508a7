import type { Entity, EntityState, Summary } from "../api/pipelines";
import { Badge, type Tone } from "../kit";
import { duration } from "../lib/format";

type Attention = NonNullable<Entity["attention"]>;

/** Lists set what needs a look apart, whatever its state. */
export type Group = EntityState | Attention;

/** The worst first. */
export const groups = [
  "error",
  "approval",
  "schema_change",
  "quarantine",
  "waiting",
  "stalled",
  "behind",
  "lag_unknown",
  "copying",
  "active",
  "hold",
] as const satisfies Group[];

/** The step that it waits on, if it does. */
export const approvalOf = ({ problem }: Entity) =>
  problem?.code === "entity.needs_approval" ? problem : undefined;

/** One that is paused is meant to fall behind, so it stays where its user left it. */
export const groupOf = ({ state, attention }: Pick<Entity, "state" | "attention">): Group =>
  state === "hold" && attention === "behind" ? state : (attention ?? state);

export const pipelineGroupOf = ({ health, attention }: Summary) =>
  groupOf({ state: health, attention });

/** How many of the pipeline's entities each group has, for the groups that have any. */
export function groupSizes({ counts, needs_attention }: Summary) {
  const sizes: Partial<Record<Group, number>> = { ...counts };
  const add = (group: Group, count: number) => {
    sizes[group] = (sizes[group] ?? 0) + count;
  };
  for (const tally of needs_attention) {
    add(tally.state, -tally.count);
    add(groupOf(tally), tally.count);
  }
  return groups.map((group) => ({ group, size: sizes[group] ?? 0 })).filter(({ size }) => size > 0);
}

/** `phrase` follows a number of entities. */
export const stateLooks: Record<Group, { label: string; phrase: string; tone: Tone }> = {
  error: { label: "Error", phrase: "in error", tone: "danger" },
  approval: { label: "Needs approval", phrase: "waiting for approval", tone: "warning" },
  schema_change: { label: "Schema changed", phrase: "held by a schema change", tone: "warning" },
  quarantine: { label: "Rows in quarantine", phrase: "with rows in quarantine", tone: "warning" },
  waiting: { label: "Waiting", phrase: "waiting for the source", tone: "warning" },
  stalled: { label: "No progress", phrase: "copying with no progress", tone: "warning" },
  behind: { label: "Behind", phrase: "behind", tone: "warning" },
  lag_unknown: { label: "Lag unknown", phrase: "with unknown lag", tone: "warning" },
  copying: { label: "Copying", phrase: "copying", tone: "info" },
  active: { label: "Active", phrase: "active", tone: "good" },
  hold: { label: "On hold", phrase: "on hold", tone: "neutral" },
};

/** Its state and why it needs a look. "Active" is green, so it gives way to the other. */
export function StateBadges({ state, attention }: Pick<Entity, "state" | "attention">) {
  const shown = new Set([state === "active" && attention ? attention : state, attention ?? state]);
  return [...shown].map((group) => (
    <Badge key={group} dot tone={stateLooks[group].tone}>
      {stateLooks[group].label}
    </Badge>
  ));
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
export const awaitsStart = ({ reason, problem }: Entity) =>
  reason === "new" || reason === "paused" || reason === "copied" || problem?.code === "copy.failed";

export const lagText = (milliseconds: number | null) =>
  milliseconds === null ? "Unknown" : duration(milliseconds);
