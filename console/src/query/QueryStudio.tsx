import { useQuery } from "@tanstack/react-query";
import { Ban, Play, Square } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { api, call, type Schemas } from "../api/client";
import { pipelineKey } from "../api/pipelines";
import { useSession } from "../api/session";
import { Badge, Button, Card, EmptyState, Loaded, Row, Select, Spacer, toast } from "../kit";
import { duration, plural } from "../lib/format";
import { usePipelineName } from "../lib/paths";
import { useUrlState } from "../lib/useUrlState";
import { useDraft } from "./drafts";
import { Editor } from "./Editor";
import { Outcome } from "./Outcome";
import css from "./Query.module.css";
import { useStudio } from "./useStudio";

type Connection = Schemas["QueryConnection"];

function useLimit(label: string, usual: number, choices: number[], format: (n: number) => string) {
  const [value, setValue] = useState(usual);
  const control = (
    <Select aria-label={label} value={value} onChange={({ target }) => setValue(+target.value)}>
      {choices.map((choice) => (
        <option key={choice} value={choice}>
          Up to {format(choice)}
        </option>
      ))}
    </Select>
  );
  return [value, control] as const;
}

interface DeskProps {
  pipeline: string;
  connection: Connection;
  picker: ReactNode;
}

function Desk({ pipeline, connection, picker }: DeskProps) {
  const studio = useStudio(pipeline, connection.target);
  const editor = useRef<HTMLTextAreaElement>(null);
  const { text, earlier, write, replace } = useDraft(
    [useSession().data?.user, pipeline, connection.target],
    connection.samples.map((sample) => sample.text),
  );
  const [rows, rowLimit] = useLimit("Row limit", 1000, [100, 1000, 10_000, 100_000], (limit) =>
    plural(limit, "row"),
  );
  const [seconds, timeLimit] = useLimit("Time limit", 30, [5, 30, 120, 300], (limit) =>
    duration(limit * 1000),
  );

  const limits = { max_rows: rows, timeout_seconds: seconds };

  function startFrom(sample: string) {
    if (replace(sample))
      toast({ tone: "info", title: "What you typed is kept under Earlier text." });
  }

  function cancel() {
    studio.cancel();
    editor.current?.focus();
  }

  function run() {
    const selected = text.slice(editor.current?.selectionStart, editor.current?.selectionEnd);
    if (studio.isBusy || !text.trim()) return;
    studio.exporting.reset();
    studio.running.mutate({
      text: selected.trim() ? selected : text,
      target: connection.target ?? undefined,
      ...limits,
    });
  }

  if (!connection.language)
    return (
      <Card flush>
        <Row className={css.bar}>{picker}</Row>
        <EmptyState icon={Ban} title={`${connection.title} has no query language`}>
          Choose another of the pipeline's connections.
        </EmptyState>
      </Card>
    );
  return (
    <>
      <Card flush>
        <Row className={css.bar}>
          {picker}
          {connection.samples.length > 0 && (
            <Select
              aria-label="Start from a table"
              value=""
              onChange={({ target }) => startFrom(target.value)}
            >
              <option value="" disabled>
                Start from a table…
              </option>
              {connection.samples.map((sample) => (
                <option key={sample.table} value={sample.text}>
                  {sample.table}
                </option>
              ))}
            </Select>
          )}
          {earlier.length > 0 && (
            <Select
              aria-label="Earlier text"
              className={css.earlier}
              value=""
              onChange={({ target }) => replace(target.value)}
            >
              <option value="" disabled>
                Earlier text…
              </option>
              {earlier.map((each) => (
                <option key={each} value={each}>
                  {each.slice(0, 80)}
                </option>
              ))}
            </Select>
          )}
          <Spacer />
          <Row className="wide-only">
            <Badge>{connection.language}</Badge>
            <Badge tone="accent">Read-only</Badge>
          </Row>
        </Row>
        <Editor
          ref={editor}
          language={connection.language}
          value={text}
          onChange={write}
          onRun={run}
        />
        <Row className={css.bar}>
          {rowLimit}
          {timeLimit}
          <Spacer />
          {studio.isBusy ? (
            <Button icon={Square} onClick={cancel}>
              Cancel
            </Button>
          ) : (
            <span className="muted small wide-only">
              <kbd className={css.key}>Ctrl</kbd> <kbd className={css.key}>Enter</kbd>
            </span>
          )}
          <Button
            variant="primary"
            icon={Play}
            busy={studio.isBusy}
            disabled={!text.trim()}
            // The second click of a double click would run a quick query twice.
            onClick={({ detail }) => detail < 2 && run()}
          >
            Run
          </Button>
        </Row>
      </Card>
      <Outcome studio={studio} limits={limits} />
    </>
  );
}

export default function QueryStudio() {
  const pipeline = usePipelineName();
  const [target, setTarget] = useUrlState("target");
  const list = useQuery({
    queryKey: pipelineKey(pipeline, "query connections"),
    queryFn: () =>
      call(
        api.GET("/pipelines/{pipeline}/queries/connections", { params: { path: { pipeline } } }),
      ),
  });
  return (
    <Loaded query={list}>
      {({ connections }) => {
        const connection = connections.find((each) => each.target === target) ?? connections[0];
        if (!connection) return null;
        const picker = (
          <Select
            aria-label="Connection"
            value={connection.target ?? ""}
            onChange={(event) => setTarget(event.target.value)}
          >
            {connections.map((each) => (
              <option key={each.target} value={each.target ?? ""}>
                {each.target ? `Target ${each.target}` : "Source"} · {each.title}
              </option>
            ))}
          </Select>
        );
        return <Desk pipeline={pipeline} connection={connection} picker={picker} />;
      }}
    </Loaded>
  );
}
