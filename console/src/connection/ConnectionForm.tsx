import { useMutation } from "@tanstack/react-query";
import { ListChecks } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { api, call, problemsOf } from "../api/client";
import type { Catalog } from "../api/systems";
import { ActionBar } from "../forms/ActionBar";
import { Consequences, consequencesOf, type Preview } from "../forms/Consequences";
import type { Document } from "../forms/document";
import { Refusals } from "../forms/refusals";
import { Button, Card, EmptyState, Failure, FormSettings, ProblemCard, Row, Spinner } from "../kit";
import { type Check, CheckList, tally } from "./CheckList";
import css from "./Connection.module.css";
import { ConnectionFields } from "./ConnectionFields";
import { connectionOf, type Draft, type Side, settingsOf } from "./draft";
import { Emblem } from "./Tiles";

/** One way to go on from a connection that has passed its test. */
export interface Way {
  /** Completes "Test and". */
  verb: string;
  go: (checks: Check[]) => unknown;
}

interface Props {
  catalog: Catalog;
  side: Side;
  draft: Draft;
  onChange: (draft: Draft) => void;
  /** Lets the draft name the secrets that are stored for this connection. */
  stored?: { pipeline: string; target?: string };
  copyOnly?: boolean;
  /** For a saved pipeline: its file as it would be, and how to ask what that would do. */
  change?: { document: Document; preview: (document: Document) => Promise<Preview> };
  /** Enter takes the first. */
  ways: [Way, ...Way[]];
  /** Buttons for the card's head, and for the start of the bar. */
  headActions?: ReactNode;
  back?: ReactNode;
  children?: ReactNode;
}

const isClean = ({ checks, preview }: { checks: Check[]; preview?: Preview }) =>
  checks.every(({ outcome }) => outcome === "passed") &&
  !preview?.entities.length &&
  !preview?.problems.length;

const mostProblemsShown = 5;

function Foreseen({ preview: { entities, problems } }: { preview: Preview }) {
  return (
    <>
      <Consequences all={consequencesOf(entities)} />
      {problems.slice(0, mostProblemsShown).map((problem) => (
        <ProblemCard key={JSON.stringify(problem)} problem={problem} tone="warning" />
      ))}
    </>
  );
}

/** Goes on only once the hub's checks pass. Warnings stop it once, so that they are read. */
export function ConnectionForm(props: Props) {
  const { side, draft, stored, copyOnly, change, ways, headActions, back } = props;
  const body = { role: side, connection: connectionOf(draft), copy_only: copyOnly, ...stored };
  const request = { body, document: change?.document };
  const test = useMutation({
    async mutationFn({ body, document }: typeof request) {
      const tested = await call(api.POST("/connections/test", { body }));
      return {
        ...tested,
        preview: tested.ok && document ? await change?.preview(document) : undefined,
      };
    },
  });
  const going = useMutation({
    mutationFn: async ({ way, checks }: { way: Way; checks: Check[] }) => way.go(checks),
  });
  const isBusy = test.isPending || going.isPending;
  const isCurrent = JSON.stringify(test.variables) === JSON.stringify(request);
  const passed = isCurrent && test.data?.ok ? test.data : undefined;
  const hasWarned = passed && !isClean(passed);

  function submit(way: Way) {
    if (isBusy) return;
    if (hasWarned) return going.mutate({ way, checks: passed.checks });
    going.reset();
    test.mutate(request, {
      onSuccess: (tested) => isClean(tested) && going.mutate({ way, checks: tested.checks }),
    });
  }

  const results = useRef<HTMLDivElement>(null);
  const outcome = going.error ?? test.error ?? test.data;
  useEffect(() => {
    if (outcome) results.current?.scrollIntoView({ block: "nearest" });
  }, [outcome]);

  const title = (
    <Row gap={3}>
      <Emblem connector={draft.connector} />
      {draft.connector.title} {side}
    </Row>
  );
  const verdict = test.data ? tally(test.data.checks) : test.error && "The test could not run";
  const [gravest] = consequencesOf(passed?.preview?.entities ?? []);
  const status = isBusy ? "Testing the connection" : (gravest?.problem.summary ?? verdict);
  const labelOf = ({ verb }: Way) => (hasWarned ? `Accept and ${verb}` : `Test and ${verb}`);
  return (
    <form
      className={css.form}
      onSubmit={(event) => {
        event.preventDefault();
        submit(ways[0]);
      }}
    >
      <FormSettings value={settingsOf(props.catalog, draft.connector, side)}>
        <div className={css.sides}>
          <Card flush title={title} actions={headActions}>
            {/* What is saved must be what was tested. */}
            <Refusals value={isCurrent && test.error ? problemsOf(test.error) : []}>
              <ConnectionFields {...props} onChange={isBusy ? () => {} : props.onChange} />
            </Refusals>
          </Card>
          <div ref={results} className={css.results}>
            <Card title="Checks" description={test.data && !isCurrent && "Of the last test."}>
              <Failure error={going.error ?? test.error} />
              {test.isPending && <Spinner label="Connecting" />}
              {test.data?.preview && <Foreseen preview={test.data.preview} />}
              {test.data && <CheckList checks={test.data.checks} />}
              {test.isIdle && (
                <EmptyState icon={ListChecks} title="Not tested yet">
                  The hub logs in and checks each setting and right that it needs. Nothing is saved
                  until they pass.
                </EmptyState>
              )}
            </Card>
          </div>
        </div>
      </FormSettings>
      <ActionBar status={status}>
        {back}
        {ways.slice(1).map((way) => (
          <Button
            key={way.verb}
            onClick={({ currentTarget }) => currentTarget.form?.reportValidity() && submit(way)}
          >
            {labelOf(way)}
          </Button>
        ))}
        <Button type="submit" variant="primary" busy={isBusy}>
          {labelOf(ways[0])}
        </Button>
      </ActionBar>
    </form>
  );
}
