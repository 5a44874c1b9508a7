import { useMutation } from "@tanstack/react-query";
import { FileJson, Play } from "lucide-react";
import { useSourceTable } from "../api/browsing";
import { api } from "../api/client";
import type { EntityKey } from "../api/pipelines";
import { type Connector, connectorNamed } from "../api/systems";
import type { Systems } from "../connection/WithSystems";
import { type Consequence, Consequences, isConsequence } from "../forms/Consequences";
import type { Editing } from "../forms/document";
import { Section } from "../forms/Section";
import {
  Button,
  Card,
  Code,
  EmptyState,
  Failure,
  FormSettings,
  Loaded,
  Notice,
  toast,
} from "../kit";
import { isBehaviour } from "../lib/advice";
import { ColumnTable } from "./ColumnTable";
import { KeyEditors } from "./KeyEditors";
import { Counts, ProblemList } from "./Problems";
import { TableChoice } from "./TableChoice";
import type { Plan, Verdict } from "./usePreviews";

/** What the parts of the editor share. `document` is the entity's entry. */
export interface Mapping extends Editing {
  pipeline: string;
  entity: EntityKey;
  connector: Connector;
  plan: Plan | undefined;
}

/** These cannot apply to a document that travels whole. */
const reshaping = ["where", "update"];

function Statements(props: Mapping & { isReady: boolean; onCreated: () => void }) {
  const { pipeline, document, connector, plan, isReady, onCreated } = props;
  const creating = useMutation({
    mutationFn: () =>
      api.POST("/pipelines/{pipeline}/entities/create-tables", {
        params: { path: { pipeline } },
        body: { entities: [document] },
      }),
    onSuccess() {
      toast({ title: `${plan?.to} is created.` });
      onCreated();
    },
  });
  if (!plan || plan.ddl.length === 0) return null;
  const run = !plan.exists && (
    <Button
      icon={Play}
      disabled={!isReady}
      busy={creating.isPending}
      onClick={() => creating.mutate()}
    >
      Create {connector.table_word} now
    </Button>
  );
  const isSql = /^(CREATE|ALTER) /.test(plan.ddl[0] ?? "");
  const text = plan.ddl.map((one) => (isSql && !one.endsWith(";") ? `${one};` : one)).join("\n");
  return (
    <Card title="Statements" description="Rowtide will run these on the target." actions={run}>
      <Code label="statements">{text}</Code>
      <Failure error={creating.error} />
    </Card>
  );
}

interface Props extends Editing {
  pipeline: string;
  systems: Systems;
  entity: EntityKey;
  verdict: Verdict | undefined;
  /** Of all the entities that are saved with it. */
  consequences: Consequence[];
  onCreated: () => void;
  onLeaveOut?: () => void;
}

/** One entity's source table beside its target table. Whatever is left empty, the hub proposes. */
export function MappingEditor(props: Props) {
  const { pipeline, systems, entity, verdict, consequences, document, onChange, onLeaveOut } =
    props;
  const { catalog, connections } = systems;
  const source = useSourceTable(pipeline, entity.table);
  const target = connections.targets.find(({ name }) => name === entity.target);
  const connector = connectorNamed(catalog, target?.connector ?? "");
  const plan = verdict?.plan;
  const mapping: Mapping = { pipeline, entity, connector, plan, document, onChange };
  const problems = {
    errors: verdict?.errors ?? [],
    warnings: verdict?.warnings.filter((warning) => !isConsequence(warning)) ?? [],
  };
  const [errors, warnings] = [problems.errors.length, problems.warnings.length];
  const isWhole = plan?.documents === "whole";
  const advanced = [
    ...catalog.common.entity.filter(({ name }) => isBehaviour(name)),
    ...connector.entity.filter(({ section }) => section !== "base"),
  ].filter(({ name }) => !(isWhole && reshaping.includes(name)));
  const labels = [...advanced, { name: "to", label: `Target ${connector.table_word}` }];
  return (
    <FormSettings value={labels}>
      {plan?.notes.resync && (
        <Notice tone="warning">Saving copies this table again: {plan.notes.resync}</Notice>
      )}
      <Card flush>
        <TableChoice
          {...mapping}
          sourceWord={connectorNamed(catalog, connections.source.connector).table_word}
          onLeaveOut={onLeaveOut}
        />
        {isWhole ? (
          <EmptyState icon={FileJson} title="Documents travel whole">
            Each keeps its fields and its key. Masks and filters need a target that keeps tables.
          </EmptyState>
        ) : (
          <Loaded query={source}>
            {(table) => <ColumnTable {...mapping} source={table} rules={catalog.common.column} />}
          </Loaded>
        )}
      </Card>
      {consequences.length > 0 && (
        <Card title="What this will do">
          <Consequences all={consequences} />
        </Card>
      )}
      {errors + warnings > 0 && (
        <Card title="Problems" actions={<Counts errors={errors} warnings={warnings} />}>
          <ProblemList verdict={problems} />
        </Card>
      )}
      {!isWhole && <KeyEditors {...mapping} />}
      <Statements {...mapping} isReady={errors === 0} onCreated={props.onCreated} />
      <Card flush>
        <Section title="Filter and behaviour" settings={advanced} {...{ document, onChange }} />
      </Card>
    </FormSettings>
  );
}
