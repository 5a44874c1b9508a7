import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { api, call, problemsOf } from "../api/client";
import { refreshPipeline } from "../api/pipelines";
import { useHasRole } from "../api/session";
import { type Connections, useConnections } from "../api/systems";
import { Consequences, consequencesOf, type Preview } from "../forms/Consequences";
import { useEmptying } from "../forms/useEmptying";
import {
  ActionDialog,
  Checkbox,
  Dialog,
  Fieldset,
  Loaded,
  Notice,
  ProblemCard,
  Radio,
  SelectField,
  Spinner,
  TextField,
} from "../kit";
import { requestFor } from "../pipeline/EntityDialogs";
import { describe, type OpenedQuestion } from "../pipeline/WithEntities";
import {
  type Choices,
  firstChoices,
  forecast,
  inEffect,
  type Method,
  type Offer,
  offerFor,
  optionsOf,
  remember,
} from "./choices";
import css from "./Start.module.css";

interface Part {
  choices: Choices;
  offer: Offer;
  set: (change: Partial<Choices>) => void;
}

type Option<Value> = [value: Value, label: string, hint: string];

function Options<Value extends string>(props: {
  legend: string;
  options: (Option<Value> | false)[];
  value: Value;
  onChange: (value: Value) => void;
}) {
  const name = useId();
  return (
    <Fieldset legend={props.legend}>
      <div className={css.options}>
        {props.options
          .filter((option) => option !== false)
          .map(([value, label, hint]) => (
            <Radio
              key={value}
              {...{ name, label, hint }}
              checked={value === props.value}
              onChange={() => props.onChange(value)}
            />
          ))}
      </div>
    </Fieldset>
  );
}

function CustomSpeed({ choices, offer, set }: Part) {
  const workers = (name: "readers" | "writers", label: string) => (
    <TextField
      label={label}
      type="number"
      required
      min={1}
      max={10}
      value={choices[name] || ""}
      onChange={({ target }) => set({ [name]: target.valueAsNumber })}
    />
  );
  const method = (name: "copy_method" | "changes_method", label: string) => (
    <SelectField
      label={label}
      value={choices[name]}
      onChange={({ target }) => set({ [name]: target.value as Method })}
    >
      <option value="auto">Automatic</option>
      <option value="standard">Standard</option>
      <option value="bulk">Bulk load</option>
    </SelectField>
  );
  return (
    <div className={css.custom}>
      {workers("readers", "Readers")}
      {workers("writers", "Writers")}
      {offer.hasBulkWrites && method("copy_method", "Write the copy by")}
      {offer.hasBulkWrites && !choices.copyOnly && method("changes_method", "Write changes by")}
    </div>
  );
}

function Questions({ choices, offer, set }: Part) {
  const copies = choices.from === "full-copy";
  return (
    <>
      {offer.follows && (
        <Options
          legend="Begin"
          value={choices.from}
          onChange={(from) => set({ from })}
          options={[
            offer.hasRun && ["where-stopped", "Where it stopped", "No change is missed."],
            ["full-copy", "With a full copy", "Every row, then every change."],
            ["now", "From now", "Only changes that are yet to come."],
          ]}
        />
      )}
      {copies && offer.mayEmpty && (
        <Options
          legend="Rows already on the target"
          value={choices.existing}
          onChange={(existing) => set({ existing })}
          options={[
            ["merge", "Keep and merge", "Rows are matched by their key."],
            ["empty", "Empty first", "They are deleted before the copy."],
          ]}
        />
      )}
      <Options
        legend="Speed"
        value={choices.speed}
        onChange={(speed) => set({ speed })}
        options={[
          offer.hasRun && ["unchanged", "As before", "Each keeps its own."],
          ["standard", "Standard", "2 readers and 2 writers."],
          ["faster", "Faster", "4 of each, and more load."],
          ["custom", "Custom", "Choose them yourself."],
        ]}
      />
      {choices.speed === "custom" && <CustomSpeed {...{ choices, offer, set }} />}
      {copies && offer.follows && (
        <Checkbox
          label="Copy only"
          hint="Takes one snapshot, and follows no changes."
          checked={choices.copyOnly}
          onChange={({ target }) => set({ copyOnly: target.checked })}
        />
      )}
    </>
  );
}

interface Props extends OpenedQuestion {
  /** The words of the button that starts nothing. */
  cancel?: string;
}

function usePreview({ pipeline, entities, revision }: Props, choices: Choices) {
  const { from, existing, copyOnly } = choices;
  const { params, body: chosen } = requestFor(pipeline, entities);
  const body = { ...chosen, from, copy_only: copyOnly, ...(from === "full-copy" && { existing }) };
  return useQuery({
    queryKey: ["starting", pipeline, revision, body],
    queryFn: ({ signal }) =>
      call(api.POST("/pipelines/{pipeline}/start/preview", { params, body, signal })),
    gcTime: 0,
  });
}

function Foreseen({ query: { data, error } }: { query: UseQueryResult<Preview> }) {
  if (!data && !error) return <Spinner label="Looking at the target" />;
  const [failure] = data?.problems ?? problemsOf(error);
  if (!failure && !data?.entities.length) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: It scrolls, which the keyboard must reach.
    <div tabIndex={0} className={css.foreseen}>
      <Consequences all={consequencesOf(data?.entities ?? [])} />
      {failure && <ProblemCard problem={failure} tone="warning" />}
    </div>
  );
}

function Asking(props: Props & { connections: Connections }) {
  const { pipeline, entities, revision, guard, cancel, onClose, connections } = props;
  const offer = offerFor(entities, connections, useHasRole("editor"));
  const [wishes, setWishes] = useState(() => firstChoices(pipeline, offer));
  // Another revision may have other target tables.
  const [acknowledged, acknowledge] = useState<number>();
  const isAcknowledged = acknowledged === revision;
  const choices = inEffect(wishes, offer);
  const empties = choices.existing === "empty";

  const preview = usePreview(props, choices);
  const deletes = consequencesOf(preview.data?.entities ?? []).some(
    ({ problem }) => problem.code === "entity.will_delete",
  );

  const { confirming, emptyingDialog } = useEmptying();
  function send(query: { revision: number }, isConfirmed: boolean): Promise<unknown> {
    const { params, body: chosen } = requestFor(pipeline, entities, query);
    const body = { ...chosen, ...optionsOf(choices, offer), confirm_empty: empties || isConfirmed };
    return choices.copyOnly
      ? api.POST("/pipelines/{pipeline}/copy", { params, body })
      : api.POST("/pipelines/{pipeline}/start", { params, body: { ...body, from: choices.from } });
  }

  async function start() {
    await guard((query) => confirming((isConfirmed) => send(query, isConfirmed)));
    remember(pipeline, wishes);
    await refreshPipeline(pipeline);
  }

  return (
    <>
      <ActionDialog
        wide
        title={`Start ${describe(entities)}`}
        verb={empties ? "Empty and start" : "Start"}
        cancel={cancel}
        danger={empties}
        disabled={preview.isFetching || (empties && !isAcknowledged)}
        action={start}
        onClose={onClose}
      >
        <Questions {...{ choices, offer }} set={(change) => setWishes({ ...wishes, ...change })} />
        <div className={css.forecast}>
          <Foreseen query={preview} />
          <Notice tone={empties ? "danger" : choices.from === "now" ? "warning" : "info"}>
            <p aria-live="polite">{forecast(choices, offer, entities, deletes)}</p>
            {empties && (
              <Checkbox
                label="I understand that the deleted rows cannot be brought back"
                checked={isAcknowledged}
                onChange={({ target }) => acknowledge(target.checked ? revision : undefined)}
              />
            )}
          </Notice>
        </div>
      </ActionDialog>
      {emptyingDialog}
    </>
  );
}

/** Asks how to start entities that are on hold, and starts them. */
export default function StartDialog(props: Props) {
  const query = useConnections(props.pipeline);
  if (query.data) return <Asking {...props} connections={query.data} />;
  if (!query.error) return null;
  return (
    <Dialog title={`Start ${describe(props.entities)}`} onClose={props.onClose}>
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}
