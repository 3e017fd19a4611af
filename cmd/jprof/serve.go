package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"jprof/internal/cli/secret"
	"jprof/internal/cli/serve"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// scrapedEvents are those that scrapers ask for by default.
const eventsOption, scrapedEvents = "events", "cpu+alloc+live+lock"

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "offer a running JVM's profiles at /debug/pprof/, to go tool pprof, Parca and Grafana Alloy", ArgsUsage: targetUsage,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "listen", Value: "127.0.0.1:6060", Usage: "listen on `ADDRESS`; other machines and other users need a token"},
			&cli.StringFlag{Name: "token-file", Usage: "demand the token in `FILE`", DefaultText: "$" + serve.TokenVariable},
			&cli.StringFlag{Name: "cert", Usage: "serve HTTPS with the certificate in `FILE`"},
			&cli.StringFlag{Name: "key", Usage: "the certificate's key is in `FILE`"},
		}, withDefault(withDefault(clientFlags(fileOption), eventsOption, scrapedEvents), durationOption, "until Ctrl-C")...),
		Action: serveJVM,
	}
}

func serveJVM(c *cli.Context) error {
	settings, config, err := clientOptions(c)
	if err != nil {
		return err
	}
	token := secret.Source{File: c.String("token-file"), Variable: serve.TokenVariable}
	listener, scheme, err := listen(c, token)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	return onTarget(c, loadAgent, nil, func(ctx context.Context, agent *attach.Agent) error {
		reply, err := agent.Ask(ctx, control.Ask, "")
		if err != nil {
			return err
		}
		if reply.Status.State != control.Recording && !c.IsSet(eventsOption) {
			settings = strings.Trim(eventsOption+"="+scrapedEvents+","+settings, ",")
		}
		client, err := agent.Join(ctx, settings)
		if err != nil {
			return err
		}
		tell("serving %d (%s), which records with %s, at %s://%v/debug/pprof/", agent.PID, agent.Command()[0], cmp.Or(client.Options, "the defaults"), scheme, listener.Addr())
		source := serve.NewSource(client)
		server := &http.Server{
			Handler: serve.Handler(source, token, agent.UID), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute,
			ErrorLog: log.New(io.Discard, "", 0), // any port scan would fill it
		}
		ctx, cancel := within(ctx, config.Duration)
		defer cancel()
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return local(err)
		case <-ctx.Done():
			return nil
		case <-source.Ended():
		}
		ctx, cancel = within(ctx, 10*time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // requests that were waiting get what there is
		if err := source.Err(); err != nil && !errors.Is(err, attach.ErrEnded) {
			return err
		}
		tell("the JVM has ended")
		return nil
	})
}

func listen(c *cli.Context, token secret.Source) (_ net.Listener, scheme string, err error) {
	// It is read for each connection, since certificates are renewed while we run.
	certificate := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return secret.KeyPair(c.String("cert"), c.String("key"))
	}
	secure := c.IsSet("cert") || c.IsSet("key")
	if secure {
		if _, err := certificate(nil); err != nil {
			return nil, "", err
		}
	}
	listener, err := serve.Listen(c.String("listen"), token)
	if err != nil || !secure {
		return listener, "http", err
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: certificate}), "https", nil
}
