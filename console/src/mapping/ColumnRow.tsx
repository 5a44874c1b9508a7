import { SlidersHorizontal, Trash2 } from "lucide-react";
import { useRef, useState } from "react";
import type { Problem, Schemas } from "../api/client";
import type { Setting } from "../api/systems";
import {
  type Document,
  documentAt,
  type Editing,
  isTrue,
  textAt,
  valueAt,
  withText,
  withValue,
} from "../forms/document";
import { SettingFields } from "../forms/SettingField";
import { Checkbox, IconButton, Input, Select } from "../kit";
import css from "./Mapping.module.css";
import { Mark } from "./Problems";
import type { Plan } from "./usePreviews";

export const isSkipped = (rule: Document) => isTrue(textAt(rule, ["skip"]));

function randomSalt(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Each starts out valid. `setting` is what there is to adjust. */
const masks: { id: string; label: string; setting: string; fresh: () => Document }[] = [
  { id: "fixed", label: "Fixed text", setting: "mask.fixed", fresh: () => ({ fixed: "***" }) },
  {
    id: "hash",
    label: "Hash",
    setting: "mask.salt",
    fresh: () => ({ hash: "sha-256", salt: randomSalt() }),
  },
  { id: "truncate", label: "Truncate", setting: "mask.truncate", fresh: () => ({ truncate: "3" }) },
];

const labels: Record<string, string> = {
  constant: "Value",
  "mask.fixed": "Fixed text",
  "mask.salt": "Salt",
  "mask.truncate": "Characters to keep",
  if_unfit: "If a value does not fit",
};

/** As `varchar` and `20`. A type with its length elsewhere than at its end stays whole. */
function split(type: string): [base: string, length: string] {
  const [, base, length = ""] = /^([^()]+)\(([^()]+)\)$/.exec(type) ?? [];
  return base ? [base, length] : [type, ""];
}

interface Props extends Editing {
  name: string;
  /** Absent for a constant. */
  column: NonNullable<Schemas["Table"]["columns"]>[number] | undefined;
  plan: Plan | undefined;
  planned: Plan["columns"][number] | undefined;
  rules: Setting[];
  /** Starts the ids of the lists of suggestions. */
  lists: string;
  /** The target has the table, whose columns keep their types. */
  hasFixedType: boolean;
  isKey: boolean;
  /** Why that cannot be changed, if it cannot. */
  keyLock: string | undefined;
  onToggleKey: () => void;
}

function TypeCells({ name, planned, lists, hasFixedType, document, onChange }: Props) {
  const given = textAt(document, ["type"]) ?? "";
  const [base, length] = split(given);
  const [proposedBase, proposedLength] = split(planned?.type ?? "");
  const setType = (type: string) => onChange(withText(document, ["type"], type));
  const stem = base || proposedBase;
  if (hasFixedType && planned && !given) {
    return (
      <>
        <td className={css.fixed}>{proposedBase}</td>
        <td className={css.fixed}>{proposedLength}</td>
      </>
    );
  }
  return (
    <>
      <td>
        <Input
          aria-label={`Type of ${name}`}
          list={`${lists}-types`}
          placeholder={proposedBase}
          title={planned?.type}
          value={base}
          onChange={({ target }) => setType(target.value)}
        />
      </td>
      <td>
        <Input
          aria-label={`Length of ${name}`}
          disabled={!stem || stem.includes("(")}
          placeholder={given ? undefined : proposedLength}
          value={length}
          onChange={({ target }) => {
            const typed = target.value.replace(/[()]/g, "");
            setType(typed ? `${stem}(${typed})` : stem);
          }}
        />
      </td>
    </>
  );
}

/** `document` is the column's rule. */
export function ColumnRow(props: Props) {
  const { name, column, plan, planned, rules, lists, isKey, document, onChange } = props;
  const [isOpen, setOpen] = useState(false);
  const skips = isSkipped(document);
  const mask = masks.find(({ id }) => valueAt(document, ["mask", id]) !== undefined);
  const options = rules
    .filter((rule) => [column ? "if_unfit" : "constant", mask?.setting].includes(rule.name))
    .map((rule) => ({ ...rule, label: labels[rule.name] ?? rule.label }))
    .reverse();

  const isError = (problem: Problem) =>
    plan?.errors.some(({ summary }) => summary === problem.summary);
  const problems = planned?.problems ?? [];
  const verdict = {
    errors: problems.filter(isError),
    warnings: problems.filter((problem) => !isError(problem)),
  };

  // A mask that is chosen again comes back as it was. A new salt would change every hash.
  const earlier = useRef(new Map<string, Document>()).current;
  function setMask(id: string) {
    if (mask) earlier.set(mask.id, documentAt(document, ["mask"]));
    const chosen = earlier.get(id) ?? masks.find((one) => one.id === id)?.fresh();
    onChange(withValue(document, ["mask"], chosen));
    setOpen(id !== "");
  }

  /** An emptied field must not turn its mask off, nor take its constant away. */
  function setOptions(rule: Document) {
    const path = (mask?.setting ?? "constant").split(".");
    const isEmptied = (mask || !column) && valueAt(rule, path) === undefined;
    onChange(isEmptied ? withValue(rule, path, "") : rule);
  }

  return (
    <>
      <tr>
        <td>
          {column ? (
            <Checkbox
              aria-label={`Include ${name}`}
              checked={!skips}
              onChange={({ target }) =>
                onChange(withText(document, ["skip"], target.checked ? "" : "true"))
              }
            />
          ) : (
            <IconButton small label={`Remove ${name}`} icon={Trash2} onClick={() => onChange({})} />
          )}
        </td>
        <th scope="row" className={skips ? "muted" : undefined}>
          <span className={css.caption} title={name}>
            <span className="truncate">{name}</span>{" "}
            <span className="muted small truncate">
              {column
                ? column.type + (column.nullable ? "" : ", not null")
                : `Always ${textAt(document, ["constant"])}`}
            </span>
          </span>
        </th>
        <td>
          <Checkbox
            aria-label={`${name} is in the key`}
            title={props.keyLock}
            checked={isKey}
            disabled={!isKey && (skips || !!props.keyLock)}
            aria-disabled={!!props.keyLock}
            onChange={() => props.keyLock || props.onToggleKey()}
          />
        </td>
        {skips ? (
          <td colSpan={5} className={`${css.divide} ${css.fixed} muted`}>
            Left out
          </td>
        ) : (
          <>
            <td className={css.divide}>
              <Input
                aria-label={`Target name of ${name}`}
                list={`${lists}-names`}
                placeholder={planned?.name ?? name}
                value={textAt(document, ["name"]) ?? ""}
                onChange={({ target }) => onChange(withText(document, ["name"], target.value))}
              />
            </td>
            <TypeCells {...props} />
            <td>
              {column && (
                <Select
                  aria-label={`Mask of ${name}`}
                  value={mask?.id ?? ""}
                  onChange={({ target }) => setMask(target.value)}
                >
                  <option value="">None</option>
                  {masks.map(({ id, label }) => (
                    <option key={id} value={id}>
                      {label}
                    </option>
                  ))}
                </Select>
              )}
            </td>
            <td>
              <span className={css.end}>
                {problems.length > 0 && <Mark verdict={verdict} />}
                <IconButton
                  small
                  label={`Options of ${name}`}
                  icon={SlidersHorizontal}
                  aria-expanded={isOpen}
                  onClick={() => setOpen(!isOpen)}
                />
              </span>
            </td>
          </>
        )}
      </tr>
      {isOpen && !skips && (
        <tr className={css.options}>
          <td colSpan={3} />
          <td colSpan={5} className={css.divide}>
            <SettingFields settings={options} document={document} onChange={setOptions} />
          </td>
        </tr>
      )}
    </>
  );
}
