//! Utilisation, power, clocks and temperature, from NVIDIA's management library.

pub(super) use imp::Sensors;

#[cfg(feature = "nvml")]
mod imp {
    use nvml_wrapper::Nvml;
    use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};

    use crate::resources::Sample;
    use crate::wgpu;

    const NVIDIA: u32 = 0x10DE;

    /// The library and the GPU's index in it, or why there is none.
    pub(in crate::resources) struct Sensors(Result<(Nvml, u32), String>);

    impl Sensors {
        pub fn open(adapter: &wgpu::AdapterInfo) -> Self {
            Self(find(adapter))
        }

        pub fn sample(&self) -> [Sample; 5] {
            let device = match &self.0 {
                Ok((library, index)) => {
                    library.device_by_index(*index).map_err(|error| error.to_string())
                }
                Err(why) => Err(why.clone()),
            };
            match device {
                Ok(device) => [
                    device.utilization_rates().map(|rates| rates.gpu.into()),
                    device.power_usage().map(|milliwatts| f64::from(milliwatts) / 1e3),
                    device.clock_info(Clock::SM).map(f64::from),
                    device.clock_info(Clock::Memory).map(f64::from),
                    device.temperature(TemperatureSensor::Gpu).map(f64::from),
                ]
                .map(|sample| sample.map_err(|error| error.to_string())),
                Err(why) => [(); 5].map(|()| Err(why.clone())),
            }
        }
    }

    fn find(adapter: &wgpu::AdapterInfo) -> Result<(Nvml, u32), String> {
        if adapter.vendor != NVIDIA {
            return Err("NVML knows only NVIDIA's GPUs".into());
        }
        let library = Nvml::init().map_err(|error| format!("NVML did not load: {error}"))?;
        let by_address = library
            .device_by_pci_bus_id(adapter.device_pci_bus_id.as_str())
            .and_then(|device| device.index());
        match (by_address, library.device_count()) {
            (Ok(index), _) => Ok((library, index)),
            (_, Ok(1)) => Ok((library, 0)),
            (Err(error), _) => Err(format!("NVML cannot tell which GPU the adapter is: {error}")),
        }
    }
}

#[cfg(not(feature = "nvml"))]
mod imp {
    use crate::resources::Sample;

    pub(in crate::resources) struct Sensors;

    impl Sensors {
        pub fn open(_: &crate::wgpu::AdapterInfo) -> Self {
            Self
        }

        pub fn sample(&self) -> [Sample; 5] {
            [(); 5].map(|()| Err("this build lacks the cargo feature `nvml`".into()))
        }
    }
}
