import { useState } from "react";
import type { Setting } from "../api/systems";
import {
  type Editing,
  listAt,
  literal,
  textAt,
  valueAt,
  withList,
  withText,
  withValue,
} from "../forms/document";
import { pathOf, SettingField, type SettingProps } from "../forms/SettingField";
import { Advice, Button, Card, Code, Fieldset, SelectField, Stack, TextField } from "../kit";
import css from "./Mapping.module.css";
import type { Mapping } from "./MappingEditor";

/** Columns are picked in the order that they are to have. */
function ColumnPicker({ setting, document, onChange, among }: SettingProps & { among: string[] }) {
  const path = pathOf(setting);
  const takesOne = setting.type !== "list";
  const one = textAt(document, path);
  const picked = takesOne ? (one ? [one] : []) : listAt(document, path);
  function toggle(name: string) {
    const isPicked = picked.includes(name);
    const others = picked.filter((other) => other !== name);
    onChange(
      takesOne
        ? withText(document, path, isPicked ? "" : name)
        : withList(document, path, isPicked ? others : [...picked, name]),
    );
  }
  return (
    <Fieldset legend={setting.label}>
      <div className={css.chips}>
        {[...new Set([...among, ...picked])].map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={picked.includes(name)}
            onClick={() => toggle(name)}
          >
            {!takesOne && picked.includes(name) && <b aria-hidden>{picked.indexOf(name) + 1}</b>}
            {name}
          </button>
        ))}
      </div>
      <p className="muted small">
        <Advice>{setting.help}</Advice>
      </p>
    </Fieldset>
  );
}

/** Its prefix and its separator can be empty, which is not the same as unset. */
function DocumentKeyParts({ document, onChange, separator }: Editing & { separator: string }) {
  const partOf = (name: string) => textAt(document, ["document_key", name]);
  const set = (name: string, text: string | undefined) =>
    onChange(withValue(document, ["document_key", name], text && literal(text)));
  const prefix = partOf("prefix");
  const [isTyping, setTyping] = useState(false);
  const kind = prefix === undefined ? "table" : prefix || isTyping ? "text" : "none";
  return (
    <div className={css.parts}>
      <SelectField
        label="Starts with"
        value={kind}
        onChange={({ target }) => {
          setTyping(target.value === "text");
          set("prefix", target.value === "table" ? undefined : "");
        }}
      >
        <option value="table">Schema and table</option>
        <option value="text">A prefix of my own</option>
        <option value="none">Nothing</option>
      </SelectField>
      {kind === "text" && (
        <TextField
          label="Prefix"
          value={prefix}
          onChange={({ target }) => {
            setTyping(true);
            set("prefix", target.value);
          }}
        />
      )}
      <TextField
        label="Separator"
        value={partOf("separator") ?? separator}
        onChange={({ target }) =>
          set("separator", target.value === separator ? undefined : target.value)
        }
      />
      <TextField
        label="Suffix"
        value={partOf("suffix") ?? ""}
        onChange={({ target }) => set("suffix", target.value || undefined)}
      />
    </div>
  );
}

const previews = { document_key: "Preview", primary_key: "Primary key", topic: "Topic" };

/** How the target keys and spreads its rows: the table settings that its connector puts first. */
export function KeyEditors({ connector, plan, document, onChange }: Mapping) {
  const base = connector.entity.filter(({ section }) => section === "base");
  const isKeyPart = ({ name, type }: Setting) =>
    name.startsWith("document_key.") && type === "text";
  const separator = base.find(({ name }) => name === "document_key.separator");
  const notes = Object.entries(previews).filter(([name]) => plan?.notes[name]);
  if (base.length + notes.length === 0) return null;

  const editing = { document, onChange };
  const candidates = {
    columns: plan?.columns.map(({ name }) => name) ?? [],
    key_columns: plan?.key ?? [],
  };
  const controlOf = (setting: Setting) => {
    if (setting.holds !== "columns" && setting.holds !== "key_columns") {
      return <SettingField key={setting.name} setting={setting} {...editing} />;
    }
    const label = setting.name === "document_key.fields" ? "Order of the fields" : setting.label;
    const among = candidates[setting.holds];
    return (
      <ColumnPicker key={setting.name} setting={{ ...setting, label }} among={among} {...editing} />
    );
  };
  // A document key shapes each row that is written. A layout shapes a table only when it is made.
  const isFixed = !separator && !!plan?.exists && base.length > 0;
  const clear = isFixed && base.some((one) => valueAt(document, pathOf(one)) !== undefined) && (
    <Button
      small
      onClick={() =>
        onChange(base.reduce((rest, one) => withValue(rest, pathOf(one), undefined), document))
      }
    >
      Clear layout
    </Button>
  );
  const word = connector.table_word;
  return (
    <Card
      title={separator ? "Document key" : `Layout in ${connector.title}`}
      description={
        isFixed &&
        `${plan.to} exists, and keeps the layout that it has. To choose one, create a new ${word}.`
      }
      actions={clear}
    >
      {separator && <DocumentKeyParts separator={separator.default ?? ""} {...editing} />}
      {base.length > 0 && (
        <fieldset disabled={isFixed} className={css.keys}>
          {base.filter((setting) => !isKeyPart(setting)).map(controlOf)}
        </fieldset>
      )}
      {notes.map(([name, label]) => (
        <Stack key={name} gap={1}>
          <h3>{label}</h3>
          <Code label={label.toLowerCase()}>{plan?.notes[name] ?? ""}</Code>
        </Stack>
      ))}
    </Card>
  );
}
