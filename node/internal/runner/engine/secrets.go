package engine

// ReloadSecrets reads the files that NATS is reached with, for the next connection. It
// says which cannot be used. Their earlier contents stay in use.
func (e *Engine) ReloadSecrets() error {
	err := e.secrets.Reload()
	for _, c := range e.net.connections() {
		e.replaceIfOutdated(c)
	}
	return err
}

// replaceIfOutdated gives up on a Conn that would reconnect with a key that is gone.
func (e *Engine) replaceIfOutdated(c *connection) {
	if nc := c.conn(); nc != nil && !nc.IsConnected() && e.secrets.Outdated(nc) {
		nc.Close()
	}
}
