package natsserver

import (
	"fmt"
	"log/slog"
)

// logger passes the server's log to slog. It also catches the first fatal error,
// which is the only way that the server tells why it did not start.
type logger struct {
	log   *slog.Logger
	fatal chan error
}

func newLogger(log *slog.Logger) *logger {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &logger{log: log, fatal: make(chan error, 1)}
}

func (l *logger) Tracef(format string, v ...any)  { l.Debugf(format, v...) }
func (l *logger) Noticef(format string, v ...any) { l.Debugf(format, v...) }
func (l *logger) Debugf(format string, v ...any)  { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Warnf(format string, v ...any)   { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l *logger) Errorf(format string, v ...any)  { l.log.Error(fmt.Sprintf(format, v...)) }

func (l *logger) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
	}
}
