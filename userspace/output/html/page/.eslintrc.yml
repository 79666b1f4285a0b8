# SPDX-License-Identifier: GPL-2.0-only
# The scripts of a page share their top-level names, which the type check follows.
root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
rules:
  no-undef: off
  no-unused-vars: [error, {vars: local}]
  no-control-regex: off
  eqeqeq: error
  prefer-const: error
  max-len: [error, 110]
