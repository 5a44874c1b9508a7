import type { ReactNode } from "react";
import { type Entity, idOf, nameOf, readStatus, type Status } from "../api/pipelines";
import { useOpened, useSaved } from "../forms/editing";
import { Dialog, Loaded } from "../kit";
import { plural } from "../lib/format";

/** What a dialog about some entities is given. */
export interface Question {
  pipeline: string;
  entities: Entity[];
  onClose: () => void;
}

/** The entities as the dialog read them, with the pipeline's revision. See `useSaved`. */
export interface OpenedQuestion extends Question {
  revision: number;
  guard: ReturnType<typeof useSaved<Status>>["guard"];
}

export function describe(entities: Entity[]): string {
  const [only, another] = entities;
  return only && !another ? nameOf(only) : plural(entities.length, "entity", "entities");
}

type Props = Question & { children: (opened: OpenedQuestion) => ReactNode };

function Holding({ status, pipeline, entities, onClose, children }: Props & { status: Status }) {
  const { saved, guard } = useSaved(status, () => readStatus(pipeline));
  const latest = new Map(saved.entities.map((entity) => [idOf(entity), entity]));
  return children({
    ...{ pipeline, guard, onClose },
    revision: saved.revision,
    entities: entities.map((entity) => latest.get(idOf(entity)) ?? entity),
  });
}

/** Reads the entities afresh for a dialog, so that it acts on what it shows. */
export function WithEntities(props: Props) {
  const query = useOpened(() => readStatus(props.pipeline));
  if (query.data) return <Holding {...props} status={query.data} />;
  if (!query.error) return null;
  return (
    <Dialog title={describe(props.entities)} onClose={props.onClose}>
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}
