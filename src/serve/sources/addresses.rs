//! Which addresses are not the public internet's. The service fetches from those only if it is allowed to.

use std::error::Error;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

/// A kind of address that a stranger's URL must not reach unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressKind {
    /// This machine.
    Loopback,
    /// Link-local addresses, and the others at which clouds hand out a machine's credentials.
    LinkLocal,
    /// Private networks, and all else that the internet does not route.
    Private,
}

use AddressKind::{LinkLocal, Loopback, Private};

const NAMES: [(AddressKind, &str); 3] =
    [(Loopback, "loopback"), (LinkLocal, "link-local"), (Private, "private")];

impl AddressKind {
    /// `None` for a public address.
    fn of(address: IpAddr) -> Option<Self> {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    fn of_v4(address: Ipv4Addr) -> Option<Self> {
        match address.octets() {
            // A connection to 0.0.0.0 goes to this machine.
            [0 | 127, ..] => Some(Loopback),
            [169, 254, ..] | [224, 0, 0, _] => Some(LinkLocal),
            // The metadata services of Alibaba, Azure and Oracle.
            [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => Some(LinkLocal),
            [10, ..] | [172, 16..32, ..] | [192, 168, ..] => Some(Private),
            // Shared, reserved and multicast ranges, which clusters use as private ones.
            [100, 64..128, ..] | [192, 0, 0 | 2, _] | [198, 18 | 19, ..] | [224..=255, ..] => {
                Some(Private)
            }
            [198, 51, 100, _] | [203, 0, 113, _] => Some(Private),
            _ => None,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Option<Self> {
        let embedded =
            |high: u16, low: u16| Self::of_v4((u32::from(high) << 16 | u32::from(low)).into());
        match address.segments() {
            // Mapped addresses, NAT64 and 6to4 each lead to an IPv4 address. `::1` reads as 0.0.0.1.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => embedded(high, low),
            [0xfe80..=0xfebf | 0xff02, ..] => Some(LinkLocal),
            // The metadata services of Amazon and Google.
            [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Some(LinkLocal),
            // Teredo, and the range for examples.
            [0x2001, 0 | 0xdb8, ..] => Some(Private),
            [0x2000..0x4000, ..] => None,
            _ => Some(Private),
        }
    }
}

impl FromStr for AddressKind {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|&(kind, _)| kind).ok_or("expected loopback, link-local or private")
    }
}

impl fmt::Display for AddressKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize].1)
    }
}

/// An address that is not to be dialled. It does not say which, since the client may read it.
#[derive(Debug, PartialEq)]
pub struct Refused(pub AddressKind);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(kind) = self;
        write!(
            f,
            "the origin has a {kind} address, which this service dials only with --allow-address {kind}"
        )
    }
}

impl Error for Refused {}

pub fn check(address: IpAddr, allowed: &[AddressKind]) -> Result<(), Refused> {
    match AddressKind::of(address) {
        Some(kind) if !allowed.contains(&kind) => Err(Refused(kind)),
        _ => Ok(()),
    }
}

/// For a URL's host. A name passes, since it is judged once it has been looked up.
pub fn check_literal(host: &str, allowed: &[AddressKind]) -> Result<(), Refused> {
    host.trim_matches(['[', ']']).parse().map_or(Ok(()), |address| check(address, allowed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_address_is_refused_unless_that_kind_is_allowed() {
        let kinds = [
            (
                Loopback,
                "127.0.0.1 127.255.255.255 0.0.0.0 0.1.2.3 ::1 :: ::ffff:127.0.0.1 ::127.0.0.1 2002:7f00:1::",
            ),
            (
                LinkLocal,
                "169.254.0.0 169.254.169.254 224.0.0.1 fe80::1 febf::1 ff02::1 ::ffff:169.254.169.254",
            ),
            (
                LinkLocal,
                "64:ff9b::a9fe:a9fe fd00:ec2::254 fd20:ce::254 100.100.100.200 168.63.129.16 192.0.0.192",
            ),
            (
                Private,
                "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 100.127.255.255",
            ),
            (
                Private,
                "198.18.0.1 239.1.1.1 255.255.255.255 fc00::1 fd12::1 fec0::1 ::ffff:10.0.0.1 64:ff9b:1::1 2001::1",
            ),
        ];
        for (kind, addresses) in kinds {
            let others = Vec::from_iter(NAMES.iter().map(|it| it.0).filter(|&other| other != kind));
            for address in addresses.split(' ').map(|text| text.parse::<IpAddr>().unwrap()) {
                assert_eq!(check(address, &others), Err(Refused(kind)), "{address}");
                assert_eq!(check(address, &[kind]), Ok(()), "{address}");
                let host =
                    if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
                assert_eq!(check_literal(&host, &others), Err(Refused(kind)), "{host}");
            }
            assert_eq!(kind.to_string().parse(), Ok(kind));
        }
        let public = "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
                      169.253.255.255 172.15.255.255 172.32.0.0 192.169.0.0 223.255.255.255 2606:4700::1 \
                      ::ffff:1.1.1.1 64:ff9b::101:101";
        for address in public.split(' ') {
            assert_eq!(check(address.parse().unwrap(), &[]), Ok(()), "{address}");
        }
    }
}
