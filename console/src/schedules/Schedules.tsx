import { CalendarClock, Pause, Pencil, Play, Plus, Trash2, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "react-router-dom";
import { useRoleTest } from "../api/session";
import {
  ActionDialog,
  ActionsHeading,
  Advice,
  Badge,
  Button,
  Card,
  EmptyState,
  Finding,
  Gate,
  Loaded,
  Menu,
  type MenuItem,
  Row,
  Table,
  Time,
  toastFailure,
} from "../kit";
import { classes } from "../lib/classes";
import { duration, plural } from "../lib/format";
import { pipelinePath, usePipelineName } from "../lib/paths";
import { EntityLinks } from "../notifications/Events";
import { ScheduleDialog } from "./ScheduleDialog";
import css from "./Schedules.module.css";
import {
  runTitles,
  type Schedule,
  type ScheduleList,
  type Settings,
  scheduleAt,
  timeIn,
  useSchedules,
} from "./schedules";

const stateLooks = {
  running: { tone: "info", label: "Running" },
  ok: { tone: "good", label: "Succeeded" },
  failed: { tone: "danger", label: "Failed" },
  cancelled: { tone: "warning", label: "Cancelled" },
} as const;

function jobOf({ run, tables = [], target, existing }: Settings): string {
  const what = tables.length > 2 ? plural(tables.length, "table") : tables.join(", ");
  const where = target ? ` → ${target}` : "";
  const how = existing === "empty" ? ", emptying first" : "";
  return `${runTitles[run]} ${what || "all tables"}${where}${how}`;
}

function NextRun({ schedule: { next, settings, problem } }: { schedule: Schedule }) {
  const [first] = next;
  if (problem)
    return (
      <div className={css.obstacle}>
        <Row>
          {!first && <Badge>Paused</Badge>}
          <Badge tone="danger">Cannot run</Badge>
        </Row>
        <div className="muted small">
          <Finding>{problem.summary}</Finding> <Advice>{problem.fix}</Advice>
        </div>
      </div>
    );
  if (!first) return <Badge>Paused</Badge>;
  const left = Math.ceil((Date.parse(first) - Date.now()) / 1000) * 1000;
  return (
    <div title={next.map((time) => timeIn(settings.time_zone, time)).join("\n")}>
      <time dateTime={first}>{timeIn(settings.time_zone, first)}</time>
      <div className="muted small">{left > 0 ? `in ${duration(left)}` : "now"}</div>
    </div>
  );
}

function LastRun({ run }: { run: Schedule["last"] }) {
  const pipeline = usePipelineName();
  if (!run) return <span className="muted">Not run yet</span>;
  const { tone, label } = stateLooks[run.state];
  const { summary, cause, fix = "" } = run.report ?? {};
  return (
    <>
      <Row>
        <Badge dot tone={tone}>
          {label}
        </Badge>
        <Time>{run.started}</Time>
      </Row>
      {summary && (
        <div className="muted small">
          <Finding>{`${summary} ${cause}`}</Finding> <Advice>{fix}</Advice>
        </div>
      )}
      <div className={classes(css.links, "small")}>
        <EntityLinks pipeline={pipeline} entities={run.entities} />
        {run.job && <Link to={pipelinePath(pipeline, `/jobs?job=${run.job}`)}>Open its job</Link>}
      </div>
    </>
  );
}

function ScheduleRow({ schedule, items }: { schedule: Schedule; items: (MenuItem | false)[] }) {
  const { name, settings, last } = schedule;
  return (
    <tr>
      <th scope="row">
        {name}
        <div className="muted small">{jobOf(settings)}</div>
      </th>
      <td>
        <code>{settings.cron}</code>
        <div className="muted small">{settings.time_zone}</div>
      </td>
      <td>
        <NextRun schedule={schedule} />
      </td>
      <td className={css.last}>
        <LastRun run={last} />
      </td>
      <td>
        <Menu small label={`Actions for ${name}`} items={items} />
      </td>
    </tr>
  );
}

function useActions(pipeline: string, list: ScheduleList | undefined) {
  const may = useRoleTest();
  const [dialog, setDialog] = useState<ReactNode>();
  const onClose = () => setDialog(null);
  const edit = (schedule?: Schedule) =>
    list && setDialog(<ScheduleDialog {...{ pipeline, schedule, list, onClose }} />);
  const ask = (verb: string, name: string, action: () => Promise<unknown>, words: string) =>
    setDialog(
      <ActionDialog danger title={`${verb} ${name}?`} {...{ verb, action, onClose }}>
        <p>{words}</p>
      </ActionDialog>,
    );

  function itemsFor(schedule: Schedule, revision: number): (MenuItem | false)[] {
    const { name, settings, last } = schedule;
    const { run, save, remove } = scheduleAt(pipeline, name, revision);
    const empties = settings.existing === "empty";
    return [
      may(empties ? "editor" : "operator") &&
        last?.state !== "running" && {
          label: "Run now",
          icon: Zap,
          onSelect: () =>
            empties
              ? ask("Run", name, run, "It first deletes all rows of its target tables.")
              : run().catch(toastFailure),
        },
      may("editor") && {
        label: settings.paused ? "Resume" : "Pause",
        icon: settings.paused ? Play : Pause,
        onSelect: () =>
          save({ ...settings, paused: !settings.paused || undefined }).catch(toastFailure),
      },
      may("editor") && { label: "Edit", icon: Pencil, onSelect: () => edit(schedule) },
      may("editor") && {
        label: "Remove",
        icon: Trash2,
        danger: true,
        onSelect: () => ask("Remove", name, remove, "A run that has begun goes on."),
      },
    ];
  }
  return { dialog, edit, itemsFor };
}

export default function Schedules() {
  const pipeline = usePipelineName();
  const list = useSchedules(pipeline);
  const { dialog, edit, itemsFor } = useActions(pipeline, list.data);
  return (
    <Card
      flush
      title="Schedules"
      description="Verify or copy by the clock. Each result becomes a notification."
      actions={
        <Gate least="editor">
          <Button variant="primary" icon={Plus} disabled={!list.data} onClick={() => edit()}>
            New schedule
          </Button>
        </Gate>
      }
    >
      <Loaded query={list}>
        {({ schedules, revision }) =>
          schedules.length === 0 ? (
            <EmptyState icon={CalendarClock} title="No schedules yet">
              A nightly verify tells you when a target has drifted from the source.
            </EmptyState>
          ) : (
            <Table label="Schedules" className={css.list}>
              <thead>
                <tr>
                  <th>Name</th>
                  <th>Repeats</th>
                  <th>Next run</th>
                  <th>Last run</th>
                  <ActionsHeading />
                </tr>
              </thead>
              <tbody>
                {schedules.map((each) => (
                  <ScheduleRow key={each.name} schedule={each} items={itemsFor(each, revision)} />
                ))}
              </tbody>
            </Table>
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
