import { ChevronDown, Search } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from "react";
import type { Problem } from "../api/client";
import { classes } from "../lib/classes";
import css from "./Field.module.css";
import { objectionTo, useObjection } from "./objection";

interface Labelled {
  label: ReactNode;
  hint?: ReactNode;
  error?: ReactNode;
}

interface ControlProps {
  id: string;
  "aria-describedby"?: string;
  "aria-invalid"?: boolean;
}

interface FieldProps extends Labelled {
  /** Its key in the request, by which it finds the hub's objection within <Objections>. */
  name?: string;
  children: (control: ControlProps) => ReactNode;
}

/** Puts a label, a hint and an error around any control, which must take the given props. */
export function Field({ label, hint, error, name = "", children }: FieldProps) {
  const id = useId();
  const objection = useObjection(name);
  const [answered, setAnswered] = useState<Problem>();
  const refusal = objection && objection !== answered && objectionTo(name, objection);
  useEffect(() => {
    const form = objection && document.getElementById(id)?.closest("form");
    form?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [objection, id]);
  const fault = error || refusal;
  const note = fault || hint;
  return (
    <div className={css.field} onChange={() => setAnswered(objection)}>
      <label htmlFor={id}>{label}</label>
      {children({
        id,
        "aria-describedby": note ? `${id}-note` : undefined,
        "aria-invalid": !!fault,
      })}
      {note && (
        <div
          id={`${id}-note`}
          role={refusal ? "alert" : undefined}
          className={fault ? css.error : css.hint}
        >
          {note}
        </div>
      )}
    </div>
  );
}

/** The bare controls need an aria-label. */
export function Input(props: ComponentProps<"input">) {
  return <input spellCheck={false} {...props} className={classes(css.control, props.className)} />;
}

export function Select({ className, ...rest }: ComponentProps<"select">) {
  return (
    <span className={classes(css.select, className)}>
      <select {...rest} className={css.control} />
      <ChevronDown />
    </span>
  );
}

export function TextField({ label, hint, error, ...rest }: Labelled & ComponentProps<"input">) {
  // A browser adds the title to its own "Please match the requested format".
  const title = rest.pattern && typeof hint === "string" ? hint : undefined;
  return (
    <Field {...{ label, hint, error }} name={rest.name}>
      {(control) => <Input title={title} {...control} {...rest} />}
    </Field>
  );
}

export function SelectField({ label, hint, error, ...rest }: Labelled & ComponentProps<"select">) {
  return (
    <Field {...{ label, hint, error }} name={rest.name}>
      {(control) => <Select {...control} {...rest} />}
    </Field>
  );
}

export function TextArea({ label, hint, error, ...rest }: Labelled & ComponentProps<"textarea">) {
  const className = classes(css.control, css.area, rest.className);
  return (
    <Field {...{ label, hint, error }} name={rest.name}>
      {(control) => (
        <textarea spellCheck={false} rows={4} {...control} {...rest} className={className} />
      )}
    </Field>
  );
}

type TickProps = Omit<ComponentProps<"input">, "type"> & {
  /** Without one it needs an aria-label. */
  label?: ReactNode;
  hint?: ReactNode;
};

function Tick({ label, hint, ...rest }: TickProps & { type: string }) {
  const id = useId();
  if (!label) return <input {...rest} className={css.box} />;
  return (
    <div className={css.tick}>
      <input
        id={id}
        aria-describedby={hint ? `${id}-note` : undefined}
        {...rest}
        className={css.box}
      />
      <label htmlFor={id}>{label}</label>
      {hint && (
        <div id={`${id}-note`} className={css.hint}>
          {hint}
        </div>
      )}
    </div>
  );
}

export function Checkbox({
  indeterminate = false,
  ...rest
}: TickProps & { indeterminate?: boolean }) {
  const mark = (box: HTMLInputElement | null) => {
    if (box) box.indeterminate = indeterminate;
  };
  return <Tick {...rest} type="checkbox" ref={mark} />;
}

export function Radio(props: TickProps) {
  return <Tick {...props} type="radio" />;
}

/** Names a set of checkboxes or radio buttons. */
export function Fieldset({ legend, children }: { legend: ReactNode; children: ReactNode }) {
  return (
    <fieldset className={css.fieldset}>
      <legend>{legend}</legend>
      {children}
    </fieldset>
  );
}

interface SearchProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

/** Holds its own text while it has the focus, since a `value` from the URL arrives late. */
export function SearchBox({ label, value, onChange }: SearchProps) {
  const input = useRef<HTMLInputElement>(null);
  const [text, setText] = useState(value);
  useEffect(() => {
    if (document.activeElement !== input.current) setText(value);
  }, [value]);
  return (
    <span className={css.search}>
      <Search />
      <Input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          onChange(target.value);
        }}
      />
    </span>
  );
}
