version: "2"
run:
  build-tags: [jproftest]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [rela] # ELF's name for a kind of relocation
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        unsafe:
          files:
            - "$all"
            - "!**/agent/*.go"
            - "!**/jvmti/*.go"
            - "!**/safepoint/*.go"
            - "!**/internal/capture/*.go"
            - "!**/internal/events/*.go"
            - "!**/internal/shim/*.go"
            - "!**/internal/jvmtest/privilege.go"
            - "!**/internal/signals/*.go"
            - "!**/internal/trace/jvm/*.go"
            - "!**/internal/api/*.go"
            - "!**/internal/perfevent/*.go"
          deny:
            - { pkg: unsafe, desc: only the packages that touch the JVM directly may use it }
            - { pkg: runtime/cgo, desc: only the packages that touch the JVM directly may use cgo }
        cct:
          files: ["**/cct/*.go", "!$test"]
          deny:
            - { pkg: jprof, desc: the tree imports nothing of ours }
  exclusions:
    rules:
      # cgo rewrites calls into expressions that these checks misread.
      - linters: [gocritic]
        text: "dupSubExpr|dupImport|_Cvar_"
formatters:
  enable: [gofmt]
