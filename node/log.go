package node

import (
	"io"
	"log/slog"
)

// LogConfig says what to log, and in what form.
type LogConfig struct {
	Level  slog.Level `name:"log-level" placeholder:"LEVEL" help:"Least level to log: debug, info, warn or error (default: info)."`
	Format string     `name:"log-format" placeholder:"text|json" enum:"text,json" default:"text" help:"Form of the log on standard error (default: ${default})."`
}

// NewLogger returns a logger that writes to w.
func (c LogConfig) NewLogger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Level}
	if c.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
