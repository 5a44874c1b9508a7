import { type ChangeEvent, useState } from "react";
import { api, call, type Schemas } from "../api/client";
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
  pipelines: channel.pipelines?.join(", ") ?? "",
  from: channel.from ?? "",
  to: channel.to?.join(", ") ?? "",
  tls: channel.tls ?? true,
});

function settingsOf(form: FormData, values: ReturnType<typeof valuesOf>, type: Channel["type"]) {
  const mail = { from: values.from.trim(), to: listOf(values.to, /[\s,;]/), tls: values.tls };
  return {
    url: textOf(form, "url") || undefined,
    user: values.user.trim(),
    password: passwordOf(form) || undefined,
    ca_file: values.ca_file.trim(),
    kinds: values.kinds,
    pipelines: listOf(values.pipelines, /[\s,]/),
    ...(type === "mail" && mail),
  };
}

async function read(channel: Partial<Channel>): Promise<Partial<Channel>> {
  const { channels } = await call(api.GET("/channels"));
  return channels.find(({ name }) => name === channel.name) ?? channel;
}

interface Props {
  /** None for a new one. */
  channel?: Channel;
  onSaved: () => unknown;
  onClose: () => void;
}

export function ChannelDialog({ channel, onSaved, onClose }: Props) {
  const [type, setType] = useState(channel?.type ?? "slack");
  const opened: Partial<Channel> = channel ?? {};
  const { values, set, guard } = useEditing(opened, () => read(opened), valuesOf);
  const text = (name: "user" | "ca_file" | "pipelines" | "from" | "to") => ({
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
            pattern="[A-Za-z0-9_\-]{1,48}"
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
          hint={
            channel ? "Leave it empty to keep it." : "Without a user, it is sent as a bearer token."
          }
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
      <TextField
        label="Send only for these pipelines"
        hint="Leave it empty for all pipelines."
        {...text("pipelines")}
      />
    </ActionDialog>
  );
}
