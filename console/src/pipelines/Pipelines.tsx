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
import { bytes, count, plural, rate } from "../lib/format";
import { pipelinePath } from "../lib/paths";
import { useUrlState } from "../lib/useUrlState";
import { Flow } from "./Flow";
import css from "./Pipelines.module.css";
import { type Group, groupSizes, groups, lagText, pipelineGroupOf, stateLooks } from "./states";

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
  const sizes = pipelines.flatMap(groupSizes);
  const entities = (isCounted: (group: Group) => boolean) =>
    count(sizes.reduce((total, { group, size }) => total + (isCounted(group) ? size : 0), 0));
  // A pipeline with nothing started has no lag, which says nothing of the others'.
  const lags = pipelines
    .filter(({ lag_ms, health }) => lag_ms !== null || health !== "hold")
    .map(({ lag_ms }) => lag_ms);
  const known = lags.filter((lag) => lag !== null);
  return (
    <Card>
      <Stats>
        <Stat
          label="Active entities"
          value={entities((group) => group === "active")}
          note={`of ${entities(() => true)}`}
        />
        <Stat label="Entities in error" value={entities((group) => group === "error")} />
        <Stat
          label="Others that need a look"
          value={entities((group) => stateLooks[group].tone === "warning")}
        />
        <Stat label="Total rate" value={rate(sum((each) => each.per_second))} />
        <Stat
          label="Longest lag"
          value={lagText(known.length > 0 ? Math.max(...known) : null)}
          note={known.length > 0 && known.length < lags.length && "or more"}
        />
      </Stats>
    </Card>
  );
}

function PipelineRow({ pipeline }: { pipeline: Summary }) {
  const { name, problem, needs_approval } = pipeline;
  const present = groupSizes(pipeline);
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
          {present.map(({ group, size }) => (
            <span key={group} data-tone={stateLooks[group].tone} style={{ flex: size }} />
          ))}
        </div>
        <span className="muted small">
          {present
            .map(({ group, size }) => `${count(size)} ${stateLooks[group].phrase}`)
            .join(", ") || "None yet"}
        </span>
      </td>
      <td className="number">{rate(pipeline.per_second)}</td>
      <td className="number">{lagText(pipeline.lag_ms)}</td>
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
