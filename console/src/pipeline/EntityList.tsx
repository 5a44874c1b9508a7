import { useWindowVirtualizer } from "@tanstack/react-virtual";
import { SearchX } from "lucide-react";
import { useLayoutEffect, useRef, useState } from "react";
import { type Entity, idOf, type Status } from "../api/pipelines";
import { ActionsHeading, Card, EmptyState, SearchBox, Select, Table } from "../kit";
import { useUrlState } from "../lib/useUrlState";
import { type Group, groupOf, groups } from "../pipelines/states";
import css from "./EntityList.module.css";
import { EntityRow, GroupRow } from "./EntityRows";
import { useEntityActions } from "./useEntityActions";

type Line = Entity | { group: Group; members: Entity[] };

const keyOf = (line: Line) => ("group" in line ? line.group : idOf(line));
const { compare } = new Intl.Collator("en", { numeric: true });

/** Only the lines near the screen are rendered, so their number costs nothing. */
function useLinesInView(lines: Line[]) {
  const body = useRef<HTMLTableSectionElement>(null);
  const [scrollMargin, setScrollMargin] = useState(0);
  useLayoutEffect(() =>
    setScrollMargin(Math.round((body.current?.getBoundingClientRect().top ?? 0) + scrollY)),
  );
  const list = useWindowVirtualizer({
    count: lines.length,
    estimateSize: () => lineHeight,
    overscan: 12,
    scrollMargin,
  });
  const items = list.getVirtualItems();
  const first = items[0]?.index ?? 0;
  const style = { height: list.getTotalSize(), paddingTop: first * lineHeight };
  return { body, style, first, inView: lines.slice(first, first + items.length) };
}

// As in the style sheet.
const lineHeight = 44;

function Groups({ pipeline, entities }: { pipeline: string; entities: Entity[] }) {
  const { actionsFor, dialog } = useEntityActions(pipeline);
  const [closedText, setClosedText] = useUrlState("closed");
  const closed = closedText.split(",").filter(Boolean);
  const toggle = (state: string) =>
    setClosedText(
      (closed.includes(state) ? closed.filter((each) => each !== state) : [...closed, state]).join(
        ",",
      ),
    );

  const lines = groups.flatMap((group): Line[] => {
    const members = entities.filter((entity) => groupOf(entity) === group);
    if (members.length === 0) return [];
    return [{ group, members }, ...(closed.includes(group) ? [] : members)];
  });
  const { body, style, first, inView } = useLinesInView(lines);

  return (
    <>
      <Table label="Entities" aria-rowcount={lines.length + 1} className={css.table}>
        <thead className="wide-only">
          <tr aria-rowindex={1}>
            <th>Source table</th>
            <th>Target</th>
            <th>Status</th>
            <th className="number">Rate</th>
            <th className="number">Lag</th>
            <ActionsHeading />
          </tr>
        </thead>
        <tbody ref={body} style={style}>
          {inView.map((line, offset) =>
            "group" in line ? (
              <GroupRow
                key={keyOf(line)}
                index={first + offset + 2}
                state={line.group}
                size={line.members.length}
                isOpen={!closed.includes(line.group)}
                onToggle={() => toggle(line.group)}
                actions={actionsFor(line.members)}
              />
            ) : (
              <EntityRow
                key={keyOf(line)}
                index={first + offset + 2}
                pipeline={pipeline}
                entity={line}
                actions={actionsFor([line])}
              />
            ),
          )}
        </tbody>
      </Table>
      {dialog}
    </>
  );
}

export function EntityList({ status }: { status: Status }) {
  const [search, setSearch] = useUrlState("search");
  const [target, setTarget] = useUrlState("target");
  const sought = search.trim().toLowerCase();
  const entities = status.entities
    .filter(
      (each) =>
        (!target || each.target === target) &&
        `${each.table}\n${each.to}`.toLowerCase().includes(sought),
    )
    .sort((a, b) => compare(a.table, b.table) || compare(a.target, b.target));
  const targets = Object.keys(status.targets);
  const filters = (
    <>
      <SearchBox label="Search tables" value={search} onChange={setSearch} />
      {(targets.length > 1 || target) && (
        <Select
          aria-label="Target"
          value={target}
          onChange={(event) => setTarget(event.target.value)}
        >
          <option value="">All targets</option>
          {targets.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </Select>
      )}
    </>
  );
  return (
    <Card flush title="Entities" actions={filters}>
      {entities.length > 0 ? (
        <Groups pipeline={status.name} entities={entities} />
      ) : (
        <EmptyState icon={SearchX} title="No entity matches" />
      )}
    </Card>
  );
}
