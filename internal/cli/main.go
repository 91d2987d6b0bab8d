// Package cli is what the four commands share: parsing, exit codes, signals, the
// connection, logging, and output that keeps task text from acting on a terminal.
//
// A command is a kong grammar whose leaves have the method
//
//	Run(ctx context.Context, app *cli.App) error
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

// version is set by the Makefile.
var version string

// Version returns the version of this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// App holds the flags that every command takes, and the command's outputs.
type App struct {
	Connection `embed:"" group:"Connection"`

	JSON     bool             `name:"json" help:"Print one JSON object a line, and log in JSON."`
	LogLevel string           `enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL" help:"Least level to log: ${enum}."`
	Version  kong.VersionFlag `help:"Print the version."`

	Out *Output     `kong:"-"` // standard output, flushed when the command returns
	Log *zap.Logger `kong:"-"` // standard error
}

// Main parses the arguments into grammar, runs the selected command and exits:
// with 0 on success, 2 on bad usage and 1 on any other failure. The command's
// context ends at the first SIGINT or SIGTERM; a second one ends the process.
func Main(name, description string, grammar any) {
	err := run(name, description, grammar)
	if err == nil {
		os.Exit(0)
	}
	text, code := err.Error(), 1
	if _, ok := errors.AsType[usageError](err); ok {
		// A misplaced argument is quoted back, and it may be a URL with a secret.
		text, code = fmt.Sprintf("%s (see %s --help)", hideSecrets(text, os.Args[1:]), name), 2
	}
	for line := range strings.SplitSeq(name+": "+strings.TrimPrefix(text, name+": "), "\n") {
		Notef("%s", line)
	}
	os.Exit(code)
}

func run(name, description string, grammar any) error {
	app := &App{}
	parser, err := kong.New(grammar, append(mappers(),
		kong.Name(name), kong.Description(description), kong.Embed(app),
		kong.Vars{"version": name + " " + Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}),
	)...)
	if err != nil {
		return err
	}
	command, err := parser.Parse(os.Args[1:])
	if err == nil {
		err = refuseEmptyLists(command)
	}
	if err != nil {
		return usageError{err}
	}

	app.Out = NewOutput(os.Stdout, app.JSON)
	if app.Log, err = NewLogger(os.Stderr, app.LogLevel, app.JSON); err != nil {
		return usageError{err}
	}
	redis.SetLogger(redisLogger{app.Log})

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(signalEcho, stop) })
	command.BindTo(ctx, (*context.Context)(nil))
	err = command.Run(app)
	if flushErr := app.Out.Flush(); err == nil {
		err = flushErr
	}
	return err
}

// signalEcho is how long a signal counts as a copy of the first, after which one ends
// the process at once. timeout(1) and some supervisors signal a process and then its group.
const signalEcho = 500 * time.Millisecond

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef returns an error that makes the command exit with 2. It takes %w.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
