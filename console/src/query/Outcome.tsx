import { CircleStop, Download, Table2 } from "lucide-react";
import { Badge, Button, Card, EmptyState, Failure, Notice, Row, Spacer, Spinner } from "../kit";
import { duration, plural } from "../lib/format";
import { Grid } from "./Grid";
import css from "./Query.module.css";
import type { Query, useStudio } from "./useStudio";

const cuts = { rows: "More rows exist", bytes: "Cut at the size limit" };

type Studio = ReturnType<typeof useStudio>;

/** Says where the latest file differs from the query's rows. */
function ExportNotice({ studio: { exporting }, onExact }: { studio: Studio; onExact: () => void }) {
  const { truncated, guardedCells } = exporting.data ?? {};
  if (!truncated && !guardedCells) return null;
  return (
    <div role="alert" className={css.exported}>
      <Notice tone="warning">
        {truncated && (
          <p>
            <strong>The file does not have every row.</strong>{" "}
            {truncated === "rows"
              ? `It ends at the limit of ${plural(exporting.variables?.query.max_rows ?? 0, "row")}. Raise that, or narrow the query.`
              : "It ends at the limit on size. Ask for fewer columns, or narrow the query."}
          </p>
        )}
        {!!guardedCells && (
          <>
            <p>
              <strong>The file has a ' in front of {plural(guardedCells, "cell")}.</strong> A
              spreadsheet could otherwise run a value that begins with =, +, - or @ as a formula. An
              exact export changes nothing, so give it only to a program that reads it as data.
            </p>
            <div>
              <Button small icon={Download} onClick={onExact}>
                Export exact values
              </Button>
            </div>
          </>
        )}
      </Notice>
    </div>
  );
}

interface OutcomeProps {
  studio: Studio;
  /** As they are chosen now, which is how an export takes them. */
  limits: Pick<Query, "max_rows" | "timeout_seconds">;
}

/** Whatever has become of the latest query. */
export function Outcome({ studio, limits }: OutcomeProps) {
  const { running, exporting } = studio;
  if (running.isError) return <Failure error={running.error} />;
  if (running.isPending)
    return (
      <Card>
        <div className={css.waiting}>
          <Spinner label="Running the query" />
        </div>
      </Card>
    );
  if (running.isIdle)
    return (
      <Card>
        <EmptyState icon={Table2} title="Rows will show here">
          A query can only read. It sees past masks and filters, so each one is audited.
        </EmptyState>
      </Card>
    );
  const result = running.data;
  if (!result)
    return (
      <Card>
        <EmptyState icon={CircleStop} title="The query was cancelled" />
      </Card>
    );
  const save = (exact: boolean) =>
    exporting.mutate({ query: { ...running.variables, ...limits }, exact });
  return (
    <Card flush>
      <Row gap={3} className={css.bar}>
        <span role="status">
          <strong>{plural(result.rows.length, "row")}</strong>{" "}
          <span className="muted">in {duration(result.milliseconds)}</span>
        </span>
        {result.truncated && <Badge tone="warning">{cuts[result.truncated]}</Badge>}
        <Spacer />
        <Button
          small
          icon={Download}
          title="Runs the query again, and saves its rows"
          busy={exporting.isPending}
          onClick={() => save(false)}
        >
          Export CSV
        </Button>
      </Row>
      <ExportNotice studio={studio} onExact={() => save(true)} />
      {result.columns.length > 0 && <Grid result={result} />}
    </Card>
  );
}
