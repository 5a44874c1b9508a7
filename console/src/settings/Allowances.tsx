import { api, call, type Schemas } from "../api/client";
import { useHasRole } from "../api/session";
import { useEditing, useOpened } from "../forms/editing";
import { LeaveGuard } from "../forms/LeaveGuard";
import { Checkbox, Loaded, TextArea } from "../kit";
import { FormCard } from "./FormCard";
import { listOf } from "./forms";

const read = () => call(api.GET("/settings/allowances"));

function Form({ opened }: { opened: Schemas["Allowances"] }) {
  const isAdmin = useHasRole("admin");
  const { values, set, isEdited, guard, reopen } = useEditing(opened, read, (saved) => ({
    variables: saved.variables?.join("\n") ?? "",
    folders: saved.folders?.join("\n") ?? "",
    programs: !!saved.programs,
    hub_identity: !!saved.hub_identity,
  }));
  const body = {
    ...values,
    variables: listOf(values.variables, /[\s,]/),
    folders: listOf(values.folders, /\n/),
  };
  const save = () =>
    guard((query) => call(api.PUT("/settings/allowances", { params: { query }, body }))).then(
      reopen,
    );
  return (
    <FormCard
      title="What pipelines may use on the hub's machine"
      description="Editors can send anything allowed here to any server. Withdrawing an allowance stops the pipelines that use it."
      done="The allowances were saved."
      readOnly={!isAdmin}
      action={save}
    >
      <TextArea
        label="Environment variables"
        name="variables"
        hint="One name per line. SHOP_* matches every name with that prefix."
        value={values.variables}
        onChange={({ target }) => set({ variables: target.value })}
      />
      <TextArea
        label="Folders"
        name="folders"
        hint="One absolute path per line. Pipelines may read the files under it."
        value={values.folders}
        onChange={({ target }) => set({ folders: target.value })}
      />
      <Checkbox
        label="Settings that could run other code"
        hint="Options that are passed to a database driver unchecked."
        checked={values.programs}
        onChange={({ target }) => set({ programs: target.checked })}
      />
      <Checkbox
        label="Logging in as the hub itself"
        hint="With its cloud role, its password files or a Unix socket."
        checked={values.hub_identity}
        onChange={({ target }) => set({ hub_identity: target.checked })}
      />
      {isEdited && <LeaveGuard>What you typed will be lost.</LeaveGuard>}
    </FormCard>
  );
}

export default function Allowances() {
  return <Loaded query={useOpened(read)}>{(opened) => <Form opened={opened} />}</Loaded>;
}
