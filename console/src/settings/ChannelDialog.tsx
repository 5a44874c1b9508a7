import { type ChangeEvent, useState } from "react";
import { api, call, type Schemas } from "../api/client";
import { usePipelines } from "../api/pipelines";
import { useEditing } from "../forms/editing";
import { ActionDialog, Checkbox, Fieldset, Row, SelectField, TextField } from "../kit";
import { kindLooks, kinds } from "../notifications/kinds";
import { listOf, passwordOf, textOf } from "./forms";
import css from "./Settings.module.css";

export type Channel = Schemas["Channel"];

export const channelTypes: Record<Channel["type"], { label: string; example: string }> = {
  slack: { label: "Slack", example: "The URL of an incoming webhook." },
  webhook: { label: "Webhook", example: "Each notification is posted there as JSON." },
  mail: { label: "Mail", example: "As smtp://HOST:587 or smtps://HOST:465." },
};

/** Its URL and password are never read, so they are no part of these. */
const valuesOf = (channel: Partial<Channel>) => ({
  origin: channel.origin,
  user: channel.user ?? "",
  ca_file: channel.ca_file ?? "",
  kinds: channel.kinds ?? [],
  pipelines: channel.pipelines ?? [],
  from: channel.from ?? "",
  to: channel.to?.join(", ") ?? "",
  tls: channel.tls ?? true,
});

function settingsOf(form: FormData, values: ReturnType<typeof valuesOf>, type: Channel["type"]) {
  const mail = { from: values.from.trim(), to: listOf(values.to, /[\s,;]/), tls: values.tls };
  return {
    url: textOf(form, "url") || undefined,
    user: values.user.trim(),
    password: form.has("no_password") ? "" : passwordOf(form) || undefined,
    ca_file: values.ca_file.trim(),
    kinds: values.kinds,
    pipelines: values.pipelines,
    ...(type === "mail" && mail),
  };
}

async function read(channel: Partial<Channel>): Promise<Partial<Channel>> {
  const { channels } = await call(api.GET("/channels"));
  return channels.find(({ name }) => name === channel.name) ?? channel;
}

function passwordHint(
  { has_password, origin }: Partial<Channel>,
  type: Channel["type"],
  url: string,
) {
  if (!has_password) return type !== "mail" && "Without a user, it is sent as a bearer token.";
  const staysThere = !url.trim() || `${url.trim()}/`.startsWith(`${origin}/`);
  return staysThere
    ? "Leave it empty to keep it."
    : "Enter it again. The stored one is never sent to another server.";
}

interface ChoiceProps {
  /** As they were saved. Those that do not exist can still be unticked. */
  saved: string[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

function PipelineChoice({ saved, chosen, onChange }: ChoiceProps) {
  const existing = usePipelines().data?.map(({ name }) => name);
  const names = [...new Set([...(existing ?? []), ...saved, ...chosen])];
  if (names.length === 0) return null;
  return (
    <Fieldset legend="Send only for these pipelines">
      <Row gap={4}>
        {names.map((name) => (
          <Checkbox
            key={name}
            label={existing?.includes(name) === false ? `${name} (does not exist)` : name}
            checked={chosen.includes(name)}
            onChange={() =>
              onChange(names.filter((each) => (each === name) !== chosen.includes(each)))
            }
          />
        ))}
      </Row>
      <p className="muted small">With none ticked, it sends for all, also those made later.</p>
    </Fieldset>
  );
}

interface Props {
  /** None for a new one. */
  channel?: Channel;
  onSaved: () => unknown;
  onClose: () => void;
}

export function ChannelDialog({ channel, onSaved, onClose }: Props) {
  const [type, setType] = useState(channel?.type ?? "slack");
  const [url, setUrl] = useState("");
  const [dropsPassword, setDropsPassword] = useState(false);
  const opened: Partial<Channel> = channel ?? {};
  const { saved, values, set, guard } = useEditing(opened, () => read(opened), valuesOf);
  const text = (name: "user" | "ca_file" | "from" | "to") => ({
    name,
    value: values[name],
    onChange: ({ target }: ChangeEvent<HTMLInputElement>) => set({ [name]: target.value }),
  });

  async function save(form: FormData) {
    const body = settingsOf(form, values, type);
    if (channel)
      await guard((query) =>
        api.PATCH("/channels/{channel}", {
          params: { path: { channel: channel.name }, query },
          body,
        }),
      );
    else
      await api.POST("/channels", {
        body: { ...body, type, name: textOf(form, "name"), url: body.url ?? "" },
      });
    await onSaved();
  }

  return (
    <ActionDialog
      wide
      title={channel ? `Edit ${channel.name}` : "New channel"}
      verb="Save channel"
      action={save}
      onClose={onClose}
    >
      {!channel && (
        <div className={css.pair}>
          <TextField
            label="Name"
            hint="Letters, digits, - and _."
            name="name"
            autoComplete="off"
            required
          />
          <SelectField
            label="Type"
            value={type}
            onChange={(event) => setType(event.target.value as Channel["type"])}
          >
            {Object.entries(channelTypes).map(([id, { label }]) => (
              <option key={id} value={id}>
                {label}
              </option>
            ))}
          </SelectField>
        </div>
      )}
      <TextField
        label="URL"
        hint={
          channel
            ? `Leave it empty to keep the one at ${values.origin}.`
            : channelTypes[type].example
        }
        name="url"
        value={url}
        onChange={({ target }) => setUrl(target.value)}
        autoComplete="off"
        required={!channel}
      />
      {type === "mail" && (
        <>
          <div className={css.pair}>
            <TextField label="From" type="email" {...text("from")} required />
            <TextField label="To" hint="One address or several." {...text("to")} required />
          </div>
          <Checkbox
            label="Insist on STARTTLS"
            checked={values.tls}
            onChange={({ target }) => set({ tls: target.checked })}
          />
        </>
      )}
      <div className={css.pair}>
        <TextField
          label="User"
          hint="If the receiver needs a login."
          autoComplete="off"
          {...text("user")}
        />
        <TextField
          label="Password"
          hint={passwordHint(saved, type, url)}
          disabled={dropsPassword}
          name="password"
          type="password"
          autoComplete="new-password"
        />
        <TextField
          label="CA file"
          hint="A path on the hub, for a private CA."
          {...text("ca_file")}
        />
      </div>
      {saved.has_password && (
        <Checkbox
          label="Remove the stored password"
          name="no_password"
          checked={dropsPassword}
          onChange={({ target }) => setDropsPassword(target.checked)}
        />
      )}
      <Fieldset legend="Send only these kinds">
        <Row gap={4}>
          {kinds.map((kind) => (
            <Checkbox
              key={kind}
              label={kindLooks[kind].label}
              checked={values.kinds.includes(kind)}
              onChange={() =>
                set({
                  kinds: kinds.filter((each) => (each === kind) !== values.kinds.includes(each)),
                })
              }
            />
          ))}
        </Row>
        <p className="muted small">With none ticked, it sends all.</p>
      </Fieldset>
      <PipelineChoice
        saved={saved.pipelines ?? []}
        chosen={values.pipelines}
        onChange={(pipelines) => set({ pipelines })}
      />
    </ActionDialog>
  );
}
