import { type Role, roles } from "../api/session";
import { Fieldset, Radio } from "../kit";
import { sentenceCase } from "../lib/format";

const rights: Record<Role, string> = {
  viewer: "Reads pipelines, notifications and metrics.",
  operator: "Also starts, pauses, checks and verifies.",
  editor:
    "Also makes, changes and deletes pipelines, and queries their databases, which shows unmasked data.",
  admin: "Also manages users and the hub's settings.",
};

export const roleOf = (form: FormData) => form.get("role") as Role;

export function RoleChoice({ chosen, highest = "admin" }: { chosen: Role; highest?: Role }) {
  return (
    <Fieldset legend="Role">
      {roles.slice(0, roles.indexOf(highest) + 1).map((role) => (
        <Radio
          key={role}
          name="role"
          value={role}
          label={sentenceCase(role)}
          hint={rights[role]}
          defaultChecked={role === chosen}
        />
      ))}
    </Fieldset>
  );
}
