version: "2"
run:
  build-tags: [jproftest, recipes]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [rela] # ELF's name for a kind of relocation
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # docs/architecture.md has the picture. Tests may import any package of ours.
      rules:
        inside-the-jvm:
          files: ["**/agent/*.go", "**/jvmti/*.go", "**/safepoint/*.go", "**/internal/injvm/**", "!$test"]
          deny:
            - { pkg: jprof/internal/cli, desc: code inside the JVM imports nothing of the CLI's }
            - { pkg: net/http, desc: the agent opens no network connection }
        cli:
          files: ["**/cmd/**", "**/internal/cli/**", "!$test"]
          list-mode: lax
          allow: [jprof$, jprof/internal/cli, jprof/internal/shared]
          deny:
            - { pkg: jprof/, desc: the CLI imports only internal/cli and internal/shared }
        unwind:
          files: ["**/stacktrace/*.go", "**/internal/unwind/**", "!$test"]
          list-mode: lax
          allow: [jprof/cct, jprof/internal/unwind, jprof/internal/shared]
          deny:
            - { pkg: jprof, desc: "the unwinder imports only cct, internal/unwind and internal/shared" }
        shared:
          files: ["**/internal/shared/**", "!$test"]
          list-mode: lax
          allow: [jprof/internal/shared]
          deny:
            - { pkg: jprof, desc: what the agent and the CLI share imports neither }
        cct:
          files: ["**/cct/*.go", "!$test"]
          deny:
            - { pkg: jprof, desc: the tree imports nothing of ours }
        testutil:
          # agent/checks.go is built only with the tag jproftest.
          files: ["$all", "!$test", "!**/internal/testutil/**", "!**/bench/**", "!**/agent/checks.go"]
          deny:
            - { pkg: jprof/internal/testutil, desc: it is for tests and benchmarks only }
            - { pkg: jprof/bench, desc: it is for tests and benchmarks only }
        unsafe:
          files:
            - "$all"
            - "!**/agent/*.go"
            - "!**/jvmti/*.go"
            - "!**/safepoint/*.go"
            - "!**/internal/injvm/{api,capture,events,mapped,shim,signals,instrument/jvm}/*.go"
            - "!**/internal/shared/perfevent/*.go"
            - "!**/internal/testutil/jvmtest/privilege.go"
          deny:
            - { pkg: unsafe, desc: only the packages that touch the JVM or the kernel directly may use it }
            - { pkg: runtime/cgo, desc: only the packages that touch the JVM directly may use cgo }
  exclusions:
    rules:
      # cgo rewrites calls into expressions that these checks misread.
      - linters: [gocritic]
        text: "dupSubExpr|dupImport|_Cvar_"
formatters:
  enable: [gofmt]
