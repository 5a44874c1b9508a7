import { useState } from "react";
import { useStatus } from "../api/pipelines";
import { useEditing } from "../forms/editing";
import { ActionDialog, Checkbox, Notice, SelectField, TextArea, TextField } from "../kit";
import css from "./Schedules.module.css";
import {
  readSchedules,
  type Schedule,
  type ScheduleList,
  type Settings,
  scheduleAt,
} from "./schedules";
import { When } from "./When";

interface ScheduleDialogProps {
  pipeline: string;
  /** Absent for a new one. */
  schedule?: Schedule;
  /** As the user saw it. */
  list: ScheduleList;
  onClose: () => void;
}

const usual: Settings = {
  run: "verify",
  cron: "0 3 * * *",
  time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
};

export function ScheduleDialog({ pipeline, schedule, list, onClose }: ScheduleDialogProps) {
  const [name, setName] = useState(schedule?.name ?? "");
  const {
    saved,
    values: settings,
    set: change,
    guard,
  } = useEditing(
    list,
    () => readSchedules(pipeline),
    ({ schedules }) => {
      const own = schedules.find((each) => each.name === schedule?.name) ?? schedule;
      const { tables = [], ...rest } = own?.settings ?? usual;
      return { ...rest, tables: tables.join("\n") };
    },
  );
  const exists = saved.schedules.some((each) => each.name === name);
  const entities = useStatus(pipeline).data?.entities ?? [];
  const targets = new Set([
    ...entities.map(({ target }) => target),
    schedule?.settings.target,
    settings.target,
  ]);
  const isTaken = !schedule && exists;
  const copies = settings.run === "copy";
  const empties = copies && settings.existing === "empty";

  function save() {
    const tables = settings.tables.split("\n").flatMap((line) => line.trim() || []);
    const body: Settings = {
      ...settings,
      time_zone: settings.time_zone?.trim(),
      tables: tables.length > 0 ? tables : undefined,
      existing: empties ? "empty" : undefined,
    };
    return guard(({ revision }) => scheduleAt(pipeline, name, revision).save(body, empties));
  }

  return (
    <ActionDialog
      wide
      title={schedule ? `Edit ${schedule.name}` : "New schedule"}
      verb="Save"
      disabled={isTaken}
      action={save}
      onClose={onClose}
    >
      {schedule && !exists && (
        <Notice tone="warning">Somebody has removed it. Saving adds it again.</Notice>
      )}
      <div className={css.pair}>
        <TextField
          required
          label="Name"
          pattern="[\w\-]{1,48}"
          placeholder="nightly-check"
          hint="Letters, digits, _ and -"
          error={isTaken && "Another schedule has this name."}
          disabled={!!schedule}
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <SelectField
          label="Job"
          hint={copies ? "Its tables must be on hold when it runs." : "It changes nothing."}
          value={settings.run}
          onChange={({ target }) => change({ run: target.value as Settings["run"] })}
        >
          <option value="verify">Verify: compare with the source</option>
          <option value="copy">Copy: write one snapshot</option>
        </SelectField>
      </div>
      <When cron={settings.cron} zone={settings.time_zone ?? ""} onChange={change} />
      <div className={css.pair}>
        <TextArea
          label="Tables"
          rows={2}
          placeholder="All tables"
          hint="One per line, such as public.orders or sales.*"
          value={settings.tables}
          onChange={({ target }) => change({ tables: target.value })}
        />
        <SelectField
          label="Target"
          value={settings.target ?? ""}
          onChange={({ target }) => change({ target: target.value || undefined })}
        >
          <option value="">All targets</option>
          {[...targets].map((target) => target && <option key={target}>{target}</option>)}
        </SelectField>
      </div>
      {copies && (
        <Checkbox
          label="Empty the target tables before each copy"
          hint="Otherwise they keep the rows that the source has deleted."
          checked={empties}
          onChange={({ target }) => change({ existing: target.checked ? "empty" : undefined })}
        />
      )}
      {empties && (
        <Notice tone="warning">
          <Checkbox required label="I understand that each run deletes all rows of those tables" />
        </Notice>
      )}
    </ActionDialog>
  );
}
