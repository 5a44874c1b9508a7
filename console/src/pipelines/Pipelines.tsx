import { Plus, SearchX, Waypoints } from "lucide-react";
import { Link } from "react-router-dom";
import { type Summary, usePipelines } from "../api/pipelines";
import { useHasRole } from "../api/session";
import {
  Card,
  Dot,
  EmptyState,
  Gate,
  LinkButton,
  Loaded,
  Page,
  SearchBox,
  Stat,
  Stats,
  Table,
} from "../kit";
import { bytes, count, duration, plural, rate } from "../lib/format";
import { pipelinePath } from "../lib/paths";
import { useUrlState } from "../lib/useUrlState";
import { Flow } from "./Flow";
import css from "./Pipelines.module.css";
import { groups, pipelineGroupOf, stateLooks, states } from "./states";

function NewPipeline({ children }: { children: string }) {
  return (
    <Gate least="editor">
      <LinkButton to="/new" variant="primary" icon={Plus}>
        {children}
      </LinkButton>
    </Gate>
  );
}

function Invitation() {
  const mayCreate = useHasRole("editor");
  return (
    <Card>
      <EmptyState
        icon={Waypoints}
        title="No pipelines yet"
        action={mayCreate && <NewPipeline>Create your first pipeline</NewPipeline>}
      >
        A pipeline copies tables from a source to its targets, and then keeps them in step.
        {!mayCreate && " An editor or an admin can create one."}
      </EmptyState>
    </Card>
  );
}

function Totals({ pipelines }: { pipelines: Summary[] }) {
  const sum = (of: (pipeline: Summary) => number) =>
    pipelines.reduce((total, each) => total + of(each), 0);
  const entities = sum(({ counts }) => states.reduce((total, state) => total + counts[state], 0));
  return (
    <Card>
      <Stats>
        <Stat
          label="Active entities"
          value={count(sum(({ counts }) => counts.active))}
          note={`of ${count(entities)}`}
        />
        <Stat label="Entities in error" value={count(sum(({ counts }) => counts.error))} />
        <Stat label="Total rate" value={rate(sum((each) => each.per_second))} />
        <Stat
          label="Longest lag"
          value={duration(Math.max(...pipelines.map((each) => each.lag_ms)))}
        />
      </Stats>
    </Card>
  );
}

function PipelineRow({ pipeline }: { pipeline: Summary }) {
  const { name, counts, problem, needs_approval } = pipeline;
  const present = states.filter((state) => counts[state] > 0);
  return (
    <tr>
      <th scope="row" className={css.name}>
        <Link to={pipelinePath(name)}>{name}</Link>
        <div className="muted small">
          <Flow {...pipeline} />
        </div>
        {problem && <div className={css.problem}>{problem.summary}</div>}
        {needs_approval > 0 && (
          <div className={css.approval}>
            {plural(needs_approval, "entity waits", "entities wait")} for approval.
          </div>
        )}
      </th>
      <td className="wide-only">
        <div className={css.bar}>
          {present.map((state) => (
            <span key={state} data-tone={stateLooks[state].tone} style={{ flex: counts[state] }} />
          ))}
        </div>
        <span className="muted small">
          {present
            .map(
              (state) =>
                `${count(counts[state])} ${state === "error" ? "in error" : stateLooks[state].label.toLowerCase()}`,
            )
            .join(", ") || "None yet"}
        </span>
      </td>
      <td className="number">{rate(pipeline.per_second)}</td>
      <td className="number">{duration(pipeline.lag_ms)}</td>
      <td className="number wide-only">{bytes(pipeline.journal_bytes)}</td>
    </tr>
  );
}

function ByHealth({ pipelines }: { pipelines: Summary[] }) {
  if (pipelines.length === 0) return <EmptyState icon={SearchX} title="No pipeline matches" />;
  return (
    <Table label="Pipelines" className={css.table}>
      <thead>
        <tr>
          <th>Pipeline</th>
          <th className={`${css.entities} wide-only`}>Entities</th>
          <th className="number">Rate</th>
          <th className="number">Lag</th>
          <th className="number wide-only">Journal</th>
        </tr>
      </thead>
      {groups.map((state) => {
        const group = pipelines.filter((each) => pipelineGroupOf(each) === state);
        const { label, tone } = stateLooks[state];
        return (
          group.length > 0 && (
            <tbody key={state} aria-label={label}>
              <tr className={css.group}>
                <th scope="rowgroup" colSpan={3}>
                  <Dot tone={tone} /> {label} <span className="muted">{group.length}</span>
                </th>
                <td colSpan={2} className="wide-only" />
              </tr>
              {group.map((pipeline) => (
                <PipelineRow key={pipeline.name} pipeline={pipeline} />
              ))}
            </tbody>
          )
        );
      })}
    </Table>
  );
}

export function Pipelines() {
  const query = usePipelines();
  const [search, setSearch] = useUrlState("search");
  const matches = ({ name }: Summary) => name.toLowerCase().includes(search.trim().toLowerCase());
  const actions = !!query.data?.length && (
    <>
      <SearchBox label="Search pipelines" value={search} onChange={setSearch} />
      <NewPipeline>New pipeline</NewPipeline>
    </>
  );
  return (
    <Page title="Pipelines" actions={actions}>
      <Loaded query={query}>
        {(pipelines) =>
          pipelines.length === 0 ? (
            <Invitation />
          ) : (
            <>
              <Totals pipelines={pipelines} />
              <Card flush>
                <ByHealth pipelines={pipelines.filter(matches)} />
              </Card>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
