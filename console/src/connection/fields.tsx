import { Checkbox, TextField } from "../kit";
import { namesakeOf } from "./draft";

interface NameProps {
  label: string;
  hint: string;
  value: string;
  taken: string[];
  autoFocus?: boolean;
  onChange: (name: string) => void;
}

function faultOf(name: string, taken: string[]): string {
  if (taken.includes(name)) return "That name is taken.";
  const namesake = namesakeOf(name, taken);
  if (namesake)
    return `That name is taken by ${namesake}. Names must differ by more than capitals, or - for _.`;
  return /^[\w-]{0,48}$/.test(name) ? "" : "Use up to 48 letters, digits, _ and -.";
}

/** The name of a pipeline or of a target. A fault keeps its form from being sent. */
export function NameField({ taken, onChange, ...rest }: NameProps) {
  const fault = faultOf(rest.value, taken);
  return (
    <TextField
      {...rest}
      ref={(input) => input?.setCustomValidity(fault)}
      required
      autoComplete="off"
      error={fault}
      onChange={({ target }) => onChange(target.value.trim())}
    />
  );
}

export function TargetNameField(props: Omit<NameProps, "label" | "hint">) {
  return <NameField label="Target name" hint="How this pipeline refers to it." {...props} />;
}

export function CopyOnlyField(props: { value: boolean; onChange: (value: boolean) => void }) {
  return (
    <Checkbox
      label="Only copy, and follow no changes"
      hint="For a source whose log cannot be read. It needs no replication rights."
      checked={props.value}
      onChange={({ target }) => props.onChange(target.checked)}
    />
  );
}
