import { Menu, useMantineColorScheme } from "@mantine/core";
import {
  Bell,
  Check,
  ChevronsUpDown,
  CircleUser,
  LogOut,
  Monitor,
  Moon,
  Settings,
  Sun,
  WifiOff,
} from "lucide-react";
import { Link, useLocation } from "react-router";

import { useGet } from "@/api/queries";
import { useUpdates } from "@/api/updates";
import { complain } from "@/ui/Action";
import { Tag } from "@/ui/Status";

import logo from "./logo.svg";
import { type Place, SECTIONS } from "./places";
import { signOut, useRights, useSession } from "./session";
import classes from "./Shell.module.css";

const SCHEMES = [
  ["light", "Light", Sun],
  ["dark", "Dark", Moon],
  ["auto", "As the system", Monitor],
] as const;

export function Sidebar() {
  const rights = useRights();
  const isLive = useUpdates();
  const unread = useGet("/v1/me/messages", { query: { unread: true } }).data;
  return (
    <nav className={classes.sidebar} aria-label="Main">
      <Link to="/" className={classes.brand}>
        <img src={logo} alt="" width={26} />
        <span>Stepwell</span>
      </Link>
      <div className={classes.places}>
        {Object.entries(SECTIONS).map(([title, all]) => {
          const places = all.filter(({ isShown }) => isShown?.(rights) ?? true);
          return (
            places.length > 0 && (
              <div key={title}>
                {title && <div className={classes.section}>{title}</div>}
                {places.map((place) => (
                  <PlaceLink key={place.to} {...place} />
                ))}
              </div>
            )
          );
        })}
      </div>
      <div className={classes.foot}>
        {!isLive && (
          <div className={classes.place} role="status" data-tone="amber">
            <WifiOff size={16} />
            <span>Reconnecting…</span>
          </div>
        )}
        <PlaceLink to="/messages" label="Messages" icon={Bell}>
          {!!unread?.items.length && (
            <Tag tone="red">{`${unread.items.length}${unread.nextCursor ? "+" : ""}`}</Tag>
          )}
        </PlaceLink>
        <AccountMenu />
      </div>
    </nav>
  );
}

function PlaceLink({ to, label, icon: Icon, children }: Place & { children?: React.ReactNode }) {
  const section =
    useLocation()
      .pathname.replace(/^\/new/, "")
      .split("/")[1] ?? "";
  return (
    <Link
      to={to}
      className={classes.place}
      title={label}
      aria-current={to === `/${section}` ? "page" : undefined}
    >
      <Icon size={16} />
      <span>{label}</span>
      {children}
    </Link>
  );
}

function AccountMenu() {
  const { account } = useSession();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  return (
    <Menu position="right-end" width={200} shadow="md">
      <Menu.Target>
        <button className={classes.place} aria-label={`Account: ${account.name}`}>
          <CircleUser size={16} />
          <span>{account.name}</span>
          <ChevronsUpDown size={14} className={classes.wide} />
        </button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>Theme</Menu.Label>
        {SCHEMES.map(([scheme, label, Icon]) => (
          <Menu.Item
            key={scheme}
            leftSection={<Icon size={15} />}
            rightSection={scheme === colorScheme && <Check size={14} />}
            onClick={() => setColorScheme(scheme)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        <Menu.Item component={Link} to="/preferences" leftSection={<Settings size={15} />}>
          Preferences
        </Menu.Item>
        <Menu.Item
          leftSection={<LogOut size={15} />}
          onClick={() => void signOut().catch(complain)}
        >
          Sign out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
