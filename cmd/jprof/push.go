package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"jprof/internal/cli/push"
	"jprof/internal/cli/push/protocol"
	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
	"jprof/internal/cli/target/launch"
	"jprof/internal/shared/output"
)

const pushPeriod = "10s"

func pushCommand() *cli.Command {
	recording := withDefault(withDefault(optionFlags(fileOption), rotateOption, pushPeriod), durationOption, "until jprof stop")
	return &cli.Command{
		Name: "push", Usage: "send profiles to Pyroscope or an OpenTelemetry collector, as they come", ArgsUsage: "--to URL (PID|MAIN-CLASS|FOLDER|FILE)...",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "the server's `URL`, such as http://localhost:4040"},
			switchFlag("all", "follow every JVM that this user can profile"),
			switchFlag("once", "send what is in the folders now, and end"),
			switchFlag("delete", "delete a folder's periods once they have arrived"),
			&cli.DurationFlag{Name: "wait", Value: 20 * time.Second, Usage: "at the end, give up when the server has taken nothing for `DURATION`"},
		}, serverFlags(), inCategory("for a JVM that is not recording yet:", recording)),
		Action: pushProfiles,
	}
}

func serverFlags() []cli.Flag {
	const category = "for the server:"
	text := func(name, usage, byDefault string) cli.Flag {
		return &cli.StringFlag{Name: name, Usage: usage, DefaultText: byDefault, Category: category}
	}
	return []cli.Flag{
		text("protocol", "`NAME` is pyroscope or otlp", "otlp on port 4318, else pyroscope"),
		text("service", "the service's `NAME`", "$OTEL_SERVICE_NAME, else the main class or jar"),
		&cli.StringSliceFlag{Name: "label", Usage: "add `KEY=VALUE` to every profile", Category: category},
		&cli.StringSliceFlag{Name: "exact-labels", Usage: "give Pyroscope every value of the samples' labels in `LIST`, such as thread+class", Category: category},
		text("token-file", "the bearer token, or --user's password, is in `FILE`", "$"+protocol.TokenVariable),
		text("user", "the `NAME` for basic authentication", ""),
		text("tenant", "send `ID` as X-Scope-OrgID", ""),
		text("ca", "trust the certificates in `FILE`", "the system's"),
		text("cert", "show the client certificate in `FILE`", ""),
		text("key", "the certificate's key is in `FILE`", ""),
	}
}

// newPusher checks the flags of serverFlags.
func newPusher(c *cli.Context, url string) (_ *push.Pusher, err error) {
	value := func(flag string) string { return strings.TrimSpace(c.String(flag)) }
	config := protocol.Config{
		URL: url, User: value("user"), Tenant: value("tenant"), Labels: map[string]string{},
		TokenFile: c.String("token-file"), CA: c.String("ca"), Cert: c.String("cert"), Key: c.String("key"),
		ExactLabels: strings.FieldsFunc(strings.Join(c.StringSlice("exact-labels"), "+"), func(r rune) bool { return strings.ContainsRune("+, ", r) }),
	}
	if c.IsSet("protocol") {
		if config.Protocol, err = choice(c, "protocol", protocol.Pyroscope, protocol.OTLP); err != nil {
			return nil, err
		}
	}
	for _, label := range c.StringSlice("label") {
		key, value, _ := strings.Cut(strings.ToValidUTF8(label, "\ufffd"), "=")
		if key, value = strings.TrimSpace(key), strings.TrimSpace(value); key == "" || value == "" || config.Labels[key] != "" {
			return nil, fmt.Errorf("bad --label %q: use KEY=VALUE, once for each key", label)
		}
		config.Labels[key] = value
	}
	server, err := protocol.New(config)
	if err != nil {
		return nil, err
	}
	if server.SendsCredentialsInClear() {
		tell("the credentials go to %v unencrypted; use https if others can read that network", server)
	}
	return push.New(server, strings.ToValidUTF8(cmp.Or(value("service"), strings.TrimSpace(os.Getenv("OTEL_SERVICE_NAME"))), "\ufffd"), tell), nil
}

func pushProfiles(c *cli.Context) error {
	if !c.IsSet("to") || !c.Args().Present() && !c.Bool("all") {
		return errors.New("push needs a server and something to send: jprof push --to http://localhost:4040 PID|MAIN-CLASS|FOLDER|FILE, or --all")
	}
	pusher, err := newPusher(c, c.String("to"))
	if err != nil {
		return err
	}
	fleet := &push.Fleet{Pusher: pusher, All: c.Bool("all"), Remove: c.Bool("delete")}
	folders, err := addSources(c, fleet)
	if err != nil {
		return err
	}
	ending, end := context.WithCancel(c.Context)
	defer end()
	sent := make(chan error)
	go func() { sent <- pusher.Run(ending, c.Duration("wait")) }()
	if follows := folders > 0 && !c.Bool("once"); follows || fleet.Library != "" {
		// It runs beside the JVMs, and with more threads Go's scheduler would cost more than the work.
		runtime.GOMAXPROCS(1)
		debug.SetGCPercent(1000) // a heap of 40 MB takes a period without a collection
		ctx, stop := untilSignal(c)
		defer stop()
		if fleet.Library != "" {
			err = fleet.Follow(ctx, func() bool { return errors.Is(context.Cause(ctx), signalled{unix.SIGINT}) })
		}
		if follows && err == nil {
			<-ctx.Done()
		}
	}
	end()
	if err = cmp.Or(err, <-sent); err == nil || pusher.Sent() > 0 {
		tell("sent %s", push.Count(pusher.Sent()))
	}
	return err
}

// addSources sorts the arguments. A file or folder of that name comes before a JVM.
func addSources(c *cli.Context, fleet *push.Fleet) (folders int, err error) {
	for _, arg := range c.Args().Slice() {
		info, err := os.Stat(arg)
		name := strings.TrimSpace(arg)
		pid, notNumber := strconv.Atoi(name)
		isProgram := strings.HasSuffix(name, ".jar") || strings.HasSuffix(name, ".war") || strings.HasSuffix(name, ".java")
		switch {
		case err == nil && info.IsDir():
			var folder *attach.Folder
			if folder, err = attach.OpenFolder(arg); err == nil {
				_, err = fleet.AddFolder(folder, spool.Options{Remove: c.Bool("delete")})
			}
			if folders++; err != nil {
				return 0, err
			}
			if others, _ := fs.Glob(os.DirFS(arg), "*.pb.gz"); slices.ContainsFunc(others, func(name string) bool { return !output.IsPeriod(name) }) {
				tell("from %s, push takes only the files that --rotate writes; to send another, name it", arg)
			}
		case err == nil && !isProgram:
			fleet.AddFile(arg)
		case notNumber == nil && !slices.Contains(fleet.PIDs, pid):
			fleet.PIDs = append(fleet.PIDs, pid)
		case notNumber == nil:
		case !isProgram && (name == "" || strings.Contains(name, "/") || strings.Contains(name, ".pb") || name == stdout):
			return 0, fmt.Errorf("cannot read %s: %w", arg, errors.Unwrap(err))
		default:
			fleet.Names = append(fleet.Names, name)
		}
	}
	settings, err := agentOptions(c, rotateOption+"="+pushPeriod)
	switch hasJVMs := fleet.All || len(fleet.PIDs)+len(fleet.Names) > 0; {
	case err != nil:
	case hasJVMs && c.Bool("once"):
		err = errors.New("--once is for folders, and an argument is no folder; to follow a JVM for a while, give its id and --duration")
	case hasJVMs:
		fleet.Options = strings.Join(settings, ",")
		fleet.Library, err = launch.Library()
	default:
		err = refuseFlags(c, optionFlags(fileOption), "is for a JVM, and push has been given none")
	}
	return folders, err
}
