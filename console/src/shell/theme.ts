import { createTheme, type CSSVariablesResolver } from "@mantine/core";

const field = { defaultProps: { inputWrapperOrder: ["label", "input", "description", "error"] } };
const withClose = { closeButtonProps: { "aria-label": "Close" } };

export const theme = createTheme({
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  fontFamilyMonospace: "'JetBrains Mono Variable', ui-monospace, monospace",
  fontSizes: { xs: "0.75rem", sm: "0.8438rem", md: "0.9375rem" },
  headings: {
    fontWeight: "600",
    sizes: {
      h1: { fontSize: "1.0625rem" },
      h2: { fontSize: "0.9063rem" },
      h3: { fontSize: "0.8125rem" },
    },
  },
  primaryColor: "brand",
  primaryShade: 6,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  // prettier-ignore
  colors: {
    brand: ["#eef0ff", "#dde1fe", "#bcc3fb", "#9ea8f8", "#8f9af7", "#5d69e8", "#4651d9", "#3a44bf", "#30389c", "#272d7a"],
    dark: ["#e4e6ec", "#c3c7d1", "#a0a6b4", "#7c8394", "#363b48", "#2a2e39", "#21242d", "#191b22", "#131419", "#0d0e12"],
  },
  components: {
    InputWrapper: field,
    Text: { defaultProps: { size: "sm" } },
    Button: { defaultProps: { size: "xs", fz: 13, fw: 500 } },
    Checkbox: { defaultProps: { size: "xs" } },
    Select: { defaultProps: { allowDeselect: false, checkIconPosition: "right" } },
    Modal: { defaultProps: { ...withClose, className: "nokey" } },
    Notification: { defaultProps: { ...withClose, withBorder: true } },
  },
});

/** Darker and lighter than the library's own, for the contrast that WCAG AA asks. */
export const variables: CSSVariablesResolver = () => {
  const shared = {
    "--mantine-color-dimmed": "var(--grey)",
    "--mantine-color-placeholder": "var(--faint)",
    "--mantine-color-error": "var(--red)",
  };
  return { variables: {}, light: { ...shared, "--mantine-color-text": "#1b1e27" }, dark: shared };
};
