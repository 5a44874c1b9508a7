import { ChevronDown, ChevronRight } from "lucide-react";
import { Link } from "react-router-dom";
import type { Entity } from "../api/pipelines";
import { Badge, Dot, Finding, Menu, Row } from "../kit";
import { count, plural, rate } from "../lib/format";
import { entityPath } from "../lib/paths";
import { type Group, holdReason, lagText, stateLooks } from "../pipelines/states";
import { ActionButton } from "./ActionButton";
import { CopyProgress } from "./CopyProgress";
import css from "./EntityList.module.css";
import { FixButton } from "./FixButton";
import type { EntityActions } from "./useEntityActions";

interface GroupProps {
  index: number;
  state: Group;
  size: number;
  isOpen: boolean;
  onToggle: () => void;
  actions: EntityActions;
}

export function GroupRow({ index, state, size, isOpen, onToggle, actions }: GroupProps) {
  const { label, tone } = stateLooks[state];
  const { approve, start, pause, verify, resync, remove } = actions;
  const first = approve || start || pause;
  return (
    <tr aria-rowindex={index} className={css.group}>
      <th scope="row">
        <button type="button" aria-expanded={isOpen} className={css.toggle} onClick={onToggle}>
          {isOpen ? <ChevronDown /> : <ChevronRight />}
          <Dot tone={tone} /> {label} <span className="muted">{count(size)}</span>
        </button>
      </th>
      <td className={css.groupActions}>
        <ActionButton small variant="quiet" action={first} of={count(size)} />
        <Menu
          small
          label={`Actions for the group ${label}`}
          items={[first !== pause && pause, verify, resync, remove]}
        />
      </td>
    </tr>
  );
}

function Doing({ entity, actions }: { entity: Entity; actions: EntityActions }) {
  const { copy, quarantined, warnings, attention } = entity;
  const problem = entity.problem ?? (attention === "waiting" ? warnings[0] : undefined);
  if (copy && !problem) return <CopyProgress table={entity.table} copy={copy} />;
  if (problem) {
    const tone = entity.state === "error" ? css.problem : css.waiting;
    return (
      <Row className={css.notes}>
        <div className={`${tone} truncate`} title={`${problem.summary}\n${problem.cause}`.trim()}>
          <Finding>{problem.summary}</Finding>
        </div>
        <FixButton problem={problem} actions={actions} />
      </Row>
    );
  }
  return (
    <Row className={css.notes}>
      <span className="muted truncate">
        {entity.state === "hold" ? holdReason(entity) : plural(entity.changes_applied, "change")}
      </span>
      {entity.state === "active" && entity.in_step === false && (
        <Badge tone="warning">Out of step</Badge>
      )}
      {quarantined !== "0" && <Badge tone="warning">{count(quarantined)} quarantined</Badge>}
      {warnings.length > 0 && <Badge tone="warning">{plural(warnings.length, "warning")}</Badge>}
    </Row>
  );
}

interface EntityProps {
  index: number;
  pipeline: string;
  entity: Entity;
  actions: EntityActions;
}

export function EntityRow({ index, pipeline, entity, actions }: EntityProps) {
  const { table, target, to, state } = entity;
  return (
    <tr aria-rowindex={index}>
      <th scope="row" className="truncate">
        <Link to={entityPath(pipeline, entity)} title={table}>
          {table}
        </Link>
      </th>
      <td className={`${css.target} truncate`} title={`${target}: ${to}`}>
        {target} <span className="muted wide-only">{to}</span>
      </td>
      <td className={css.doing}>
        <Doing entity={entity} actions={actions} />
      </td>
      <td className="number wide-only">{state === "hold" ? "" : rate(entity.per_second)}</td>
      <td className="number wide-only">{entity.reason === "new" ? "" : lagText(entity.lag_ms)}</td>
      <td className={css.menu}>
        <Menu small label={`Actions for ${table} to ${target}`} items={Object.values(actions)} />
      </td>
    </tr>
  );
}
