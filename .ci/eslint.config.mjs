import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

export default [
  { files: ["*.js", "*.mjs"], ...js.configs.recommended, languageOptions: { globals: globals.browser } },
  {
    files: ["*.css"],
    language: "css/css",
    plugins: { css },
    rules: {
      ...css.configs.recommended.rules,
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
      "css/use-baseline": ["error", { available: "newly", allowProperties: ["user-select"] }],
    },
  },
];
