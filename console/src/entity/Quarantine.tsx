import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, RotateCw } from "lucide-react";
import { useState } from "react";
import { ApiError, api, call } from "../api/client";
import { type Entity, pipelineKey, refreshPipeline } from "../api/pipelines";
import {
  ActionDialog,
  Advice,
  Button,
  Card,
  Finding,
  Gate,
  IconButton,
  Loaded,
  Table,
  toast,
  toastFailure,
} from "../kit";
import { plural } from "../lib/format";
import { useUrlState } from "../lib/useUrlState";
import { requestFor } from "../pipeline/EntityDialogs";

const limit = 20;

interface Props {
  pipeline: string;
  entity: Entity;
}

function readRows(pipeline: string, { table, target }: Entity, page: number) {
  const query = { table, target, limit, offset: (page - 1) * limit };
  return call(
    api.GET("/pipelines/{pipeline}/quarantine", { params: { path: { pipeline }, query } }),
  );
}

/** Runs the job to its end. True if no row is left. */
async function settle({ pipeline, entity }: Props, how: "retry" | "discard"): Promise<boolean> {
  const { id } = await call(
    api.POST(`/pipelines/{pipeline}/quarantine/${how}`, requestFor(pipeline, [entity])),
  );
  const job = await call(
    api.GET("/pipelines/{pipeline}/jobs/{job}", {
      params: { path: { pipeline, job: id }, query: { wait: true } },
    }),
  );
  await refreshPipeline(pipeline);
  if (job.state === "failed" && !job.result) throw new ApiError(422, job.problems);
  return job.state === "done";
}

export function Quarantine(props: Props) {
  const {
    pipeline,
    entity: { table, target, quarantined },
  } = props;
  const [isAsking, setAsking] = useState(false);
  const [pageText, setPage] = useUrlState("page", "1");
  const pages = Math.ceil(Number(quarantined) / limit);
  const page = Math.min(Math.max(Number.parseInt(pageText, 10) || 1, 1), pages);
  const query = useQuery({
    queryKey: pipelineKey(pipeline, "quarantine", target, table, page, quarantined),
    queryFn: () => readRows(pipeline, props.entity, page),
    placeholderData: keepPreviousData,
    // A row may be refused again for another reason, which no count shows.
    refetchInterval: 3000,
  });
  const retrying = useMutation({
    mutationFn: () => settle(props, "retry"),
    onSuccess: (isClear) =>
      toast(
        isClear
          ? { title: "Every quarantined row was written." }
          : { tone: "warning", title: "Some rows are still in quarantine." },
      ),
    onError: toastFailure,
  });

  const actions = (
    <>
      {pages > 1 && (
        <>
          <IconButton
            label="Previous rows"
            icon={ChevronLeft}
            disabled={page === 1}
            onClick={() => setPage(`${page - 1}`)}
          />
          <span className="muted number">
            {page} of {pages}
          </span>
          <IconButton
            label="Next rows"
            icon={ChevronRight}
            disabled={page === pages}
            onClick={() => setPage(`${page + 1}`)}
          />
        </>
      )}
      <Gate least="editor">
        <Button onClick={() => setAsking(true)}>Discard</Button>
      </Gate>
      <Gate least="operator">
        <Button
          icon={RotateCw}
          busy={retrying.isPending}
          onClick={(event) => event.detail < 2 && retrying.mutate()}
        >
          Retry
        </Button>
      </Gate>
    </>
  );
  return (
    <Card
      flush
      title={`${plural(quarantined, "row")} in quarantine`}
      description="A retry writes each row as the source has it now."
      actions={actions}
    >
      <Loaded query={query}>
        {({ rows }) => (
          <Table label="Quarantined rows">
            <thead>
              <tr>
                <th>Key</th>
                <th className="wide-only">Column</th>
                <th>Why it was refused</th>
              </tr>
            </thead>
            <tbody>
              {rows.map(({ key, column, problem }) => (
                <tr key={key}>
                  <td className="mono">{key}</td>
                  <td className="mono wide-only">{column ?? "–"}</td>
                  <td>
                    <Finding>{problem.summary}</Finding>
                    <div className="muted small">
                      <Finding>{problem.cause}</Finding>
                    </div>
                    <div className="muted small">
                      <Advice>{problem.fix}</Advice>
                    </div>
                  </td>
                </tr>
              ))}
            </tbody>
          </Table>
        )}
      </Loaded>
      {isAsking && (
        <ActionDialog
          danger
          title={`Discard ${plural(quarantined, "row")}?`}
          verb="Discard"
          action={() => settle(props, "discard")}
          onClose={() => setAsking(false)}
        >
          <p>
            The target goes on lacking them, or keeps its older versions, until they change again or
            are repaired.
          </p>
        </ActionDialog>
      )}
    </Card>
  );
}
