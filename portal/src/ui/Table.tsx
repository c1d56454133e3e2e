import "./Table.css";

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import * as format from "../format";

/** Rows are sorted as a whole but drawn a page at a time, which keeps thousands of them quick. */
const PAGE_ROWS = 100;

type SortValue = number | string | null | undefined;

export interface Column<Row> {
  key: string;
  title: ComponentChildren;
  cell: (row: Row) => ComponentChildren;
  /** Makes it sortable. Rows with no value come last either way. */
  sortBy?: (row: Row) => SortValue;
  /** The first click sorts from the largest. */
  descending?: boolean;
  /** `number` aligns to the right, `grow` takes the spare width, and `optional` hides in a narrow window. */
  class?: string;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row) => number | string;
  /** `selected` highlights it. */
  rowClass?: (row: Row) => string | undefined;
  /** A column's key, after a minus if from the largest. Anything else leaves the rows in their order. */
  sort?: string;
  onSort?: (sort: string) => void;
}

const collator = new Intl.Collator("en", { numeric: true });

function sorted<Row>(rows: Row[], sortBy: (row: Row) => SortValue, direction: number): Row[] {
  const compare = (a: SortValue, b: SortValue) => {
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    if (typeof a === "number" && typeof b === "number") return direction * (a - b);
    return direction * collator.compare(String(a), String(b));
  };
  return rows
    .map((row) => ({ row, value: sortBy(row) }))
    .sort((a, b) => compare(a.value, b.value))
    .map(({ row }) => row);
}

export function Table<Row>({ label, columns, rows, rowKey, rowClass, sort = "", onSort }: TableProps<Row>) {
  const [limit, setLimit] = useState(PAGE_ROWS);
  const isDescending = sort.startsWith("-");
  const sorting = columns.find(({ key }) => key === sort.slice(Number(isDescending)));
  const ordered = sorting?.sortBy ? sorted(rows, sorting.sortBy, isDescending ? -1 : 1) : rows;

  function heading(column: Column<Row>) {
    const isSorting = column === sorting;
    const next = (isSorting ? !isDescending : column.descending) ? `-${column.key}` : column.key;
    return (
      <th
        key={column.key}
        scope="col"
        class={column.class}
        aria-sort={isSorting ? (isDescending ? "descending" : "ascending") : undefined}
      >
        {column.sortBy && onSort ? (
          <button onClick={() => onSort(next)}>{column.title}</button>
        ) : (
          column.title
        )}
      </th>
    );
  }

  return (
    <>
      <div class="table-scroll">
        <table aria-label={label}>
          <thead>
            <tr>{columns.map(heading)}</tr>
          </thead>
          <tbody>
            {ordered.slice(0, limit).map((row) => (
              <tr key={rowKey(row)} class={rowClass?.(row)}>
                {columns.map((column) => (
                  <td key={column.key} class={column.class}>
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > limit && (
        <div class="table-foot">
          <span class="muted">
            {format.count(limit)} of {format.count(rows.length)}
          </span>
          <button class="button compact" onClick={() => setLimit(2 * limit)}>
            Show more
          </button>
        </div>
      )}
    </>
  );
}
