import type { Problem } from "../api/client";
import { ActionButton } from "./ActionButton";
import type { EntityActions } from "./useEntityActions";

interface Props {
  problem: Problem;
  actions: Pick<EntityActions, "resync">;
}

/** The button for a problem whose fix is a resync. Nothing for any other. */
export function FixButton({ problem, actions: { resync } }: Props) {
  if (!resync || !problem.fix.includes("`rowtide resync`")) return null;
  return (
    <div>
      <ActionButton small action={resync} />
    </div>
  );
}
