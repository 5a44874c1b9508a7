import { useState } from "react";
import type { Setting } from "../api/systems";
import { Advice, Checkbox, SelectField, TextArea, TextField } from "../kit";
import {
  type Editing,
  isTrue,
  isVariable,
  listAt,
  literal,
  textAt,
  valueAt,
  withText,
  withValue,
} from "./document";
import { FileField } from "./FileField";
import css from "./Forms.module.css";
import { useRefusalOf } from "./refusals";

export interface SettingProps extends Editing {
  setting: Setting;
}

export const pathOf = (setting: Setting) => setting.name.split(".");

function useCaption(setting: Setting) {
  const { label, help } = setting;
  const refusal = useRefusalOf()(setting);
  const error = refusal && <Advice>{refusal.fix || refusal.summary}</Advice>;
  return { label, hint: help && <Advice>{help}</Advice>, error };
}

function ChoiceField({ setting, document, onChange }: SettingProps) {
  const path = pathOf(setting);
  const isFlag = setting.type === "boolean";
  const choices = isFlag ? ["true", "false"] : setting.choices;
  const given = textAt(document, path);
  const wanted = (isFlag && given ? String(isTrue(given)) : (given ?? setting.default)) ?? "";
  const nameOf = (choice: string) => (isFlag ? (isTrue(choice) ? "Yes" : "No") : choice);
  return (
    <SelectField
      {...useCaption(setting)}
      value={choices.find((choice) => choice.toLowerCase() === wanted.toLowerCase()) ?? ""}
      onChange={({ target }) => onChange(withText(document, path, target.value))}
    >
      {setting.default === null && <option value="">Not set</option>}
      {choices.map((choice) => (
        <option key={choice} value={choice}>
          {nameOf(choice)}
        </option>
      ))}
    </SelectField>
  );
}

function FlagField({ setting, document, onChange }: SettingProps) {
  const path = pathOf(setting);
  const { label, hint } = useCaption(setting);
  const textFor = (isOn: boolean) => (isOn === isTrue(setting.default) ? "" : String(isOn));
  return (
    <Checkbox
      {...{ label, hint }}
      checked={isTrue(textAt(document, path) ?? setting.default)}
      onChange={({ target }) => onChange(withText(document, path, textFor(target.checked)))}
    />
  );
}

/** Holds its own text, which may have the blank lines that the list has not. */
function ListField({ setting, document, onChange }: SettingProps) {
  const path = pathOf(setting);
  const [text, setText] = useState("");
  const linesOf = (typed: string) => typed.split("\n").flatMap((line) => line.trim() || []);
  const listed = listAt(document, path).join("\n");
  function change(typed: string) {
    setText(typed);
    // A line that names a stored secret must stay a variable.
    const items = linesOf(typed).map((line) =>
      setting.secret && isVariable(line) ? line : literal(line),
    );
    onChange(withValue(document, path, items.length > 0 ? items : undefined));
  }
  return (
    <TextArea
      {...useCaption(setting)}
      rows={2}
      placeholder={setting.default ?? "One to a line"}
      value={linesOf(text).join("\n") === listed ? text : listed}
      onChange={({ target }) => change(target.value)}
    />
  );
}

function LineField({ setting, document, onChange }: SettingProps) {
  const path = pathOf(setting);
  const isStored = setting.secret && isVariable(valueAt(document, path));
  const isNumber = setting.type === "integer";
  return (
    <TextField
      {...useCaption(setting)}
      type={setting.secret ? "password" : "text"}
      inputMode={isNumber ? "numeric" : undefined}
      autoComplete={setting.secret ? "new-password" : "off"}
      placeholder={isStored ? "Stored. Type to replace it." : (setting.default ?? undefined)}
      value={isStored ? "" : (textAt(document, path) ?? "")}
      onChange={({ target }) => onChange(withText(document, path, target.value))}
    />
  );
}

/** The control for any setting that the hub declares. A setting that is left alone stays unset. */
export function SettingField(props: SettingProps) {
  const { type, default: usual } = props.setting;
  if (type === "path") return <FileField {...props} path={pathOf(props.setting)} />;
  if (type === "list") return <ListField {...props} />;
  if (type === "boolean" && usual !== null) return <FlagField {...props} />;
  if (type === "boolean" || type === "choice") return <ChoiceField {...props} />;
  return <LineField {...props} />;
}

export function SettingFields({ settings, ...editing }: Editing & { settings: Setting[] }) {
  return (
    <div className={css.fields}>
      {settings.map((setting) => (
        <SettingField key={setting.name} setting={setting} {...editing} />
      ))}
    </div>
  );
}
