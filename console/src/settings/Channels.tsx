import { useQuery } from "@tanstack/react-query";
import { Megaphone, Pencil, Plus, Send, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { refreshInterval } from "../api/cache";
import { api, call } from "../api/client";
import {
  ActionDialog,
  ActionsHeading,
  Button,
  Card,
  EmptyState,
  Loaded,
  Menu,
  Table,
  toast,
  toastFailure,
} from "../kit";
import { kindLooks } from "../notifications/kinds";
import { type Channel, ChannelDialog, channelTypes } from "./ChannelDialog";
import css from "./Settings.module.css";

const pathOf = ({ name }: Channel) => ({ params: { path: { channel: name } } });

function scopeOf({ kinds, pipelines }: Channel): string {
  const what = kinds.map((kind) => kindLooks[kind].label).join(", ") || "Everything";
  return pipelines.length > 0 ? `${what}, of ${pipelines.join(", ")}` : what;
}

export function Channels() {
  const query = useQuery({
    queryKey: ["channels"],
    queryFn: () => call(api.GET("/channels")),
    refetchInterval: refreshInterval,
  });
  const [dialog, setDialog] = useState<ReactNode>();
  const onClose = () => setDialog(null);
  const edit = (channel?: Channel) =>
    setDialog(<ChannelDialog channel={channel} onSaved={query.refetch} onClose={onClose} />);
  const remove = (channel: Channel) =>
    setDialog(
      <ActionDialog
        danger
        title={`Remove ${channel.name}?`}
        verb="Remove"
        action={() =>
          api.DELETE("/channels/{channel}", pathOf(channel)).then(() => query.refetch())
        }
        onClose={onClose}
      >
        <p>What it has not yet sent is never sent.</p>
      </ActionDialog>,
    );
  const sendTest = (channel: Channel) =>
    api
      .POST("/channels/{channel}/test", pathOf(channel))
      .then(() => toast({ title: `${channel.name} accepted the test message.` }), toastFailure)
      .then(() => query.refetch());
  const itemsFor = (channel: Channel) => [
    { label: "Send a test", icon: Send, onSelect: () => sendTest(channel) },
    { label: "Edit", icon: Pencil, onSelect: () => edit(channel) },
    { label: "Remove", icon: Trash2, danger: true, onSelect: () => remove(channel) },
  ];
  return (
    <Card
      flush
      title="Channels"
      description="Where notifications are sent: Slack, a webhook or mail."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => edit()}>
          New channel
        </Button>
      }
    >
      <Loaded query={query}>
        {({ channels }) =>
          channels.length === 0 ? (
            <EmptyState icon={Megaphone} title="No channels yet" />
          ) : (
            <Table label="Channels">
              <thead>
                <tr>
                  <th>Name</th>
                  <th>Type</th>
                  <th className="wide-only">Address</th>
                  <th className="wide-only">Sends</th>
                  <ActionsHeading />
                </tr>
              </thead>
              <tbody>
                {channels.map((channel) => (
                  <tr key={channel.name}>
                    <th scope="row">
                      {channel.name}
                      {channel.problem && (
                        <div className={css.problem}>
                          <p>{channel.problem.summary}</p>
                          <p>{channel.problem.cause}</p>
                          <p className="muted">{channel.problem.fix}</p>
                        </div>
                      )}
                    </th>
                    <td>{channelTypes[channel.type].label}</td>
                    <td className="mono muted wide-only">{channel.origin}</td>
                    <td className="muted wide-only">{scopeOf(channel)}</td>
                    <td>
                      <Menu small label={`Actions for ${channel.name}`} items={itemsFor(channel)} />
                    </td>
                  </tr>
                ))}
              </tbody>
            </Table>
          )
        }
      </Loaded>
      {dialog}
    </Card>
  );
}
