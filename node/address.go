package node

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

const (
	firstRESPPort = 6379
	firstHTTPPort = 8379
	// portsToTry bounds the nodes that start on one host without addresses.
	portsToTry = 200
)

// listenOn calls listen with addr or, if that is empty, with one loopback port
// after another from first until one is free.
func listenOn[L any](addr string, first int, listen func(addr string) (L, error)) (L, error) {
	if addr != "" {
		return listen(addr)
	}
	for port := first; ; port++ {
		l, err := listen(fmt.Sprintf("127.0.0.1:%d", port))
		if !errors.Is(err, syscall.EADDRINUSE) || port == first+portsToTry-1 {
			return l, err
		}
	}
}

// stableAddr returns the address that a listener is bound to, or nothing if the
// system picked its port and would pick another next time.
func stableAddr(asked string, bound net.Addr) netip.AddrPort {
	if strings.HasSuffix(asked, ":0") || strings.HasSuffix(asked, ":") {
		return netip.AddrPort{}
	}
	return bound.(*net.TCPAddr).AddrPort()
}

var hostName = regexp.MustCompile(`^[\w.-]*$`)

// advertisement is where others should look for this node. Either part may be empty.
type advertisement struct{ host, port string }

func parseAdvertisement(text string) (advertisement, error) {
	a := advertisement{host: text}
	valid := true
	if host, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		a, valid = advertisement{host, port}, err == nil && number > 0
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		a.host = text[1 : len(text)-1]
	}
	if ip, err := netip.ParseAddr(a.host); err == nil {
		valid = valid && !ip.IsUnspecified() && ip.Zone() == ""
	} else {
		valid = valid && hostName.MatchString(a.host)
	}
	if !valid {
		return advertisement{}, fmt.Errorf("--advertise %q must be a HOST or HOST:PORT that clients can reach", text)
	}
	return a, nil
}

// ofRESP returns the address to publish for the Redis listener.
func (a advertisement) ofRESP(bound net.Addr) string {
	local := bound.(*net.TCPAddr)
	host := a.host
	if host == "" {
		host = reachable(local.IP).String()
	}
	return net.JoinHostPort(host, cmp.Or(a.port, strconv.Itoa(local.Port)))
}

// ofHTTP returns the address to publish for the HTTP listener, which shares the
// advertised host only if it listens on every interface.
func (a advertisement) ofHTTP(bound net.Addr) string {
	if !bound.(*net.TCPAddr).IP.IsUnspecified() {
		return bound.String()
	}
	return advertisement{host: a.host}.ofRESP(bound)
}

// reachable returns ip or, for a listener on every interface, the address that
// other hosts are likeliest to reach: the first of a running interface, IPv4 if any.
func reachable(ip net.IP) net.IP {
	if !ip.IsUnspecified() {
		return ip
	}
	best := net.IPv4(127, 0, 0, 1)
	interfaces, _ := net.Interfaces() // Without any, loopback is all there is.
	for _, each := range interfaces {
		addrs, _ := each.Addrs()
		for _, addr := range addrs {
			network, ok := addr.(*net.IPNet)
			switch {
			case !ok || each.Flags&net.FlagRunning == 0 || !network.IP.IsGlobalUnicast():
			case network.IP.To4() != nil:
				return network.IP
			case best.IsLoopback():
				best = network.IP
			}
		}
	}
	return best
}
