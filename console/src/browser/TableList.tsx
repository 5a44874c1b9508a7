import { useRef } from "react";
import type { ListedTable } from "../api/browsing";
import { Badge, Checkbox } from "../kit";
import { bytes, count, plural } from "../lib/format";
import css from "./Browser.module.css";
import { useRows } from "./useRows";

export interface Selecting {
  /** By the names that entities give them. */
  selected: ReadonlySet<string>;
  onSelect: (selected: Set<string>) => void;
  /** Those that the pipeline already has. */
  added: ReadonlySet<string>;
}

export function TableList({
  tables,
  selected,
  onSelect,
  added,
}: Selecting & { tables: ListedTable[] }) {
  const { scroller, style, rows } = useRows(tables.length, 36);
  const lastTicked = useRef<number>(undefined);
  const free = tables.filter(({ table }) => !added.has(table));
  const ticked = free.filter(({ table }) => selected.has(table)).length;

  function tick(some: ListedTable[], isOn: boolean) {
    const next = new Set(selected);
    for (const { table } of some) {
      if (isOn && !added.has(table)) next.add(table);
      else next.delete(table);
    }
    onSelect(next);
  }

  /** With Shift it reaches back to the row that was ticked before. */
  function tickRow(index: number, isOn: boolean, isRange: boolean) {
    const other = isRange ? (lastTicked.current ?? index) : index;
    lastTicked.current = index;
    tick(tables.slice(Math.min(index, other), Math.max(index, other) + 1), isOn);
  }

  return (
    <div className={css.tables}>
      <div className={css.heading}>
        <Checkbox
          aria-label="Select all that are shown"
          disabled={free.length === 0}
          checked={ticked > 0 && ticked === free.length}
          indeterminate={ticked > 0 && ticked < free.length}
          onChange={({ target }) => tick(free, target.checked)}
        />
        <span>{plural(tables.length, "table")}</span>
        <span className="number">Rows, about</span>
        <span className="number wide-only">Size</span>
      </div>
      <div ref={scroller} className={css.scroller}>
        <ul aria-label="Tables" style={style}>
          {rows.map(({ index, place, control }) => {
            const one = tables[index];
            if (!one) return null;
            const isAdded = added.has(one.table);
            return (
              <li key={one.table} {...place} className={css.item}>
                {/* biome-ignore lint/a11y/noLabelWithoutControl: Checkbox is an input. */}
                <label className={css.row}>
                  <Checkbox
                    {...control}
                    aria-label={one.table}
                    aria-disabled={isAdded || undefined}
                    checked={isAdded || selected.has(one.table)}
                    onChange={({ target, nativeEvent }) =>
                      tickRow(index, target.checked, (nativeEvent as MouseEvent).shiftKey)
                    }
                  />
                  <span className={css.name}>
                    <span className="truncate" title={one.table}>
                      <span className="muted">{one.schema}.</span>
                      {one.name}
                    </span>
                    {one.keyless && <Badge tone="warning">No key</Badge>}
                    {isAdded && <Badge>Added</Badge>}
                  </span>
                  <span className="muted number">{one.rows !== null && count(one.rows)}</span>
                  <span className="muted number wide-only">
                    {one.bytes !== null && bytes(one.bytes)}
                  </span>
                </label>
              </li>
            );
          })}
        </ul>
      </div>
    </div>
  );
}
