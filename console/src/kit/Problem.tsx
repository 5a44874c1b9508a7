import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import { createContext, type ReactNode, useContext } from "react";
import { cache, sessionKey } from "../api/cache";
import { type Problem, problemsOf } from "../api/client";
import { catalogQuery, type Setting } from "../api/systems";
import { adviceInWords, findingInWords, labelsOf } from "../lib/advice";
import { Button, Spinner } from "./Button";
import { Code, Prose } from "./Code";
import css from "./Problem.module.css";

const icons = { danger: CircleAlert, warning: TriangleAlert, info: Info, good: CircleCheck };

type NoticeTone = keyof typeof icons;

/** A tinted box for something that the user should not miss. */
export function Notice({ tone = "info", children }: { tone?: NoticeTone; children: ReactNode }) {
  const Icon = icons[tone];
  return (
    <div data-tone={tone} className={css.notice}>
      <Icon />
      <div className={css.words}>{children}</div>
    </div>
  );
}

/** The settings of the form on screen. Their labels win, since systems differ in them. */
export const FormSettings = createContext<Pick<Setting, "name" | "label">[]>([]);

/** It asks nothing while nobody is signed in, nor again if the failure on show is the catalog's. */
function useLabels() {
  const enabled = !!cache.getQueryData(sessionKey);
  const query = useQuery({ ...catalogQuery, enabled, retryOnMount: false, select: labelsOf });
  const own = useContext(FormSettings).map(({ name, label }) => [name, label] as const);
  const labels = query.data ?? labelsOf(undefined);
  return own.length > 0 ? new Map([...labels, ...own]) : labels;
}

/** A problem's fix or a setting's help, naming the console's own fields and buttons. */
export function Advice({ children }: { children: string }) {
  return <Prose>{adviceInWords(children, useLabels())}</Prose>;
}

/** The same for a problem's summary or cause. */
export function Finding({ children }: { children: string }) {
  return <Prose>{findingInWords(children, useLabels())}</Prose>;
}

const statements = /\b((?:GRANT|ALTER|CREATE|DROP|SELECT|SET|UPDATE|DELETE) .*;)/s;

/** The statements in a fix are set apart, to be copied. */
export function Fix({ children }: { children: string }) {
  const [before = "", statement, after = ""] = children.split(statements);
  if (!statement || before.split("`").length % 2 === 0)
    return (
      <p>
        <Advice>{children}</Advice>
      </p>
    );
  const rest = after.replace(/^[.,]/, "").trim();
  return (
    <>
      {before && (
        <p>
          <Advice>{before}</Advice>
        </p>
      )}
      <Code label="fix">{statement}</Code>
      {rest && (
        <p>
          <Advice>{rest}</Advice>
        </p>
      )}
    </>
  );
}

interface ProblemProps {
  problem: Problem;
  tone?: NoticeTone;
  /** Comes after the fix, as buttons do. */
  children?: ReactNode;
}

export function ProblemCard({ problem, tone = "danger", children }: ProblemProps) {
  return (
    <Notice tone={tone}>
      <div className={css.head}>
        <strong>
          <Finding>{problem.summary}</Finding>
        </strong>
        <code className="muted wide-only">{problem.code}</code>
      </div>
      {problem.cause && (
        <p className={css.cause}>
          <Finding>{problem.cause}</Finding>
        </p>
      )}
      {problem.fix && <Fix>{problem.fix}</Fix>}
      {children}
    </Notice>
  );
}

/** The problems of a failed query or mutation. Nothing if `error` is null. */
export function Failure({ error, children }: { error: unknown; children?: ReactNode }) {
  if (!error) return null;
  return (
    <div role="alert" className={css.words}>
      {problemsOf(error).map((problem) => (
        <ProblemCard key={JSON.stringify(problem)} problem={problem}>
          {children}
        </ProblemCard>
      ))}
    </div>
  );
}

interface LoadedProps<Data> {
  query: Pick<UseQueryResult<Data>, "data" | "error" | "isFetching"> & { refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** Shows a query's data once there is some, and until then its progress or failure. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error)
    return (
      <div className={css.waiting}>
        <Spinner />
      </div>
    );
  return (
    <Failure error={query.error}>
      <div>
        <Button small busy={query.isFetching} onClick={() => query.refetch()}>
          Try again
        </Button>
      </div>
    </Failure>
  );
}
