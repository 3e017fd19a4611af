package reporttest

import (
	"context"
	"net/url"
	"os"
	"time"

	"github.com/chromedp/chromedp"
)

// Chromium is the browser's command.
const Chromium = "chromium"

// Browser starts a headless browser that makes no connection of its own. It lives for two minutes at most.
func Browser() (context.Context, context.CancelFunc) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(Chromium), chromedp.DisableGPU, chromedp.WindowSize(1280, 800), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it refuses to start otherwise
	}
	ctx, stopTimer := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	return ctx, func() {
		closeTab()
		stopBrowser()
		stopTimer()
	}
}

// OpenFlame loads a flame graph, and gives the time from the request to the end of its first frame.
func OpenFlame(ctx context.Context, path string) (time.Duration, error) {
	if err := chromedp.Do(ctx, chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())); err != nil {
		return 0, err
	}
	ms, err := chromedp.Run(ctx, chromedp.Evaluate[float64](`new Promise((resolve) =>
		new PerformanceObserver((marks) => resolve(marks.getEntries()[0].startTime)).observe({type: "mark", buffered: true}))`,
		chromedp.EvalAwaitPromise))
	return time.Duration(ms * float64(time.Millisecond)), err
}
