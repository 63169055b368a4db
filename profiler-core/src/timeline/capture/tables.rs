//! What the sections of a block share: the numbers of devices and paths, and sites.

use super::wire::{Reader, Result, Writer};
use crate::platform::collections::Map;
use crate::timeline::data::PathRef;
use crate::timeline::device::DeviceInfo;
use crate::timeline::site::Site;

/// For writing: each path's place in the block's table, by the path's address.
pub(super) type PathNumbers = Map<usize, u32>;

/// For reading: what the items of a block refer to by number.
pub(super) struct Tables {
    pub devices: usize,
    pub paths: Vec<PathRef>,
}

impl Tables {
    pub fn device(&self, r: &mut Reader) -> Result<u16> {
        Ok(r.index(self.devices)? as u16)
    }

    pub fn path(&self, r: &mut Reader) -> Result<PathRef> {
        Ok(self.paths[r.index(self.paths.len())?].clone())
    }
}

/// The flags of a device that the section `device facts` holds, with their names there.
pub(super) fn flags_of(info: &mut DeviceInfo) -> [(&'static str, &mut bool); 6] {
    [
        ("counting", &mut info.counting),
        ("discrete", &mut info.discrete),
        ("validation", &mut info.validation),
        ("indirect_validation", &mut info.indirect_validation),
        ("mappable_storage", &mut info.mappable_storage),
        ("exact_memory", &mut info.exact_memory),
    ]
}

pub(super) fn write_site(w: &mut Writer, site: &Site) {
    w.text(site.name());
    w.text(site.module());
    w.text(site.file());
    w.uint(site.line());
    w.option(site.category(), Writer::text);
}

pub(super) fn read_site(r: &mut Reader) -> Result<Site> {
    Ok(Site {
        name: r.text()?.into(),
        module: r.text()?.into(),
        file: r.text()?.into(),
        line: r.uint()?,
        category: r.option(Reader::text)?.map(Into::into),
    })
}
