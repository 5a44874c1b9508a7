import { useState } from "react";
import { useNavigate } from "react-router-dom";
import { cache } from "../api/cache";
import { api, call } from "../api/client";
import { pipelineKey, pipelinesKey } from "../api/pipelines";
import { ActionDialog, Checkbox, TextField, toast } from "../kit";
import { showLeftovers } from "./Leftovers";

export function DeleteDialog({ pipeline, onClose }: { pipeline: string; onClose: () => void }) {
  const navigate = useNavigate();
  const [typed, setTyped] = useState("");
  const [hasTried, setTried] = useState(false);

  async function remove(form: FormData) {
    const { left } = await call(
      api.DELETE("/pipelines/{pipeline}", {
        params: { path: { pipeline }, query: { force: form.has("force") } },
      }),
    ).finally(() => setTried(true));
    navigate("/");
    if (left) showLeftovers(pipeline, left);
    else toast({ title: `${pipeline} was deleted.` });
    await cache.invalidateQueries({ queryKey: pipelinesKey });
    cache.removeQueries({ queryKey: pipelineKey(pipeline) });
  }

  return (
    <ActionDialog
      danger
      title={`Delete ${pipeline}?`}
      verb="Delete pipeline"
      disabled={typed.trim() !== pipeline}
      action={remove}
      onClose={onClose}
    >
      <p>
        Its checkpoints and journal go, and so does what it made on the source. Nothing on a target
        is deleted.
      </p>
      <TextField
        label="Type its name to confirm"
        autoComplete="off"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      {hasTried && (
        <Checkbox
          name="force"
          label="Delete it even if the source is out of reach"
          hint="Its replication slot then stays, and fills the source's disk until you drop it. You will be shown how."
        />
      )}
    </ActionDialog>
  );
}
