import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    // The content security policy takes no font from a data: URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    reportCompressedSize: false,
  },
  server: {
    // The Host header is passed on as it is, since the API wants it to match the page's origin.
    proxy: {
      "^/(v1/|schema.json)": { target: process.env.STEPWELL_URL ?? "http://127.0.0.1:8470" },
    },
  },
});
