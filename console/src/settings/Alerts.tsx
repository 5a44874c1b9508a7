import { api, call, type Schemas } from "../api/client";
import { useEditing, useOpened } from "../forms/editing";
import { LeaveGuard } from "../forms/LeaveGuard";
import { Loaded, TextField } from "../kit";
import { Channels } from "./Channels";
import { FormCard } from "./FormCard";

const numbers = [
  {
    name: "lag_seconds",
    label: "Lag, in seconds",
    hint: "Notify when an active entity falls this far behind.",
    min: 1,
  },
  {
    name: "journal_percent",
    label: "Journal, in percent of its limit",
    hint: "Notify when a journal is this full.",
    min: 1,
    max: 100,
  },
  {
    name: "settle_seconds",
    label: "Settling time, in seconds",
    hint: "How long a problem, or its recovery, must last before it is reported.",
    min: 0,
    max: 3600,
  },
] as const;

const read = () => call(api.GET("/settings/alarms"));

function Alarms({ opened }: { opened: Schemas["AlarmSettings"] }) {
  const { values, set, isEdited, guard, reopen } = useEditing(opened, read, (saved) =>
    Object.fromEntries(numbers.map(({ name }) => [name, String(saved[name])])),
  );
  const body = Object.fromEntries(numbers.map(({ name }) => [name, Number(values[name])]));
  const save = () =>
    guard((query) => call(api.PUT("/settings/alarms", { params: { query }, body }))).then(reopen);
  return (
    <FormCard
      title="Alarms"
      description="The thresholds that raise a notification."
      done="The alarms were saved."
      action={save}
    >
      {numbers.map((field) => (
        <TextField
          key={field.name}
          {...field}
          type="number"
          value={values[field.name]}
          onChange={({ target }) => set({ [field.name]: target.value })}
          required
        />
      ))}
      {isEdited && <LeaveGuard>What you typed will be lost.</LeaveGuard>}
    </FormCard>
  );
}

export default function Alerts() {
  const query = useOpened(read);
  return (
    <>
      <Channels />
      <Loaded query={query}>{(opened) => <Alarms opened={opened} />}</Loaded>
    </>
  );
}
