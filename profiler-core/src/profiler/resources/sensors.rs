//! Utilisation, power, energy, clocks and temperature, from NVIDIA's management library.

pub(super) use imp::Sensors;

#[cfg(feature = "nvml")]
mod imp {
    use nvml_wrapper::Nvml;
    use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};

    use crate::profiler::resources::SensorValue;
    use crate::wgpu;

    const NVIDIA: u32 = 0x10DE;

    /// The library and the GPU's index in it, or why there is none.
    pub(in crate::profiler::resources) struct Sensors(Result<(Nvml, u32), String>);

    impl Sensors {
        pub fn open(adapter: &wgpu::AdapterInfo) -> Self {
            Self(find(adapter))
        }

        pub fn sample(&self) -> [SensorValue; 6] {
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
                    device.total_energy_consumption().map(|millijoules| millijoules as f64 / 1e3),
                    device.clock_info(Clock::SM).map(f64::from),
                    device.clock_info(Clock::Memory).map(f64::from),
                    device.temperature(TemperatureSensor::Gpu).map(f64::from),
                ]
                .map(|sample| sample.map_err(|error| error.to_string())),
                Err(why) => [(); 6].map(|()| Err(why.clone())),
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
        // On DX12 wgpu gives the address of the first card of the adapter's model.
        let name = |index| library.device_by_index(index).and_then(|device| device.name()).ok();
        if let (wgpu::Backend::Dx12, Ok(index), Ok(count)) =
            (adapter.backend, &by_address, library.device_count())
            && (0..count).any(|other| other != *index && name(other) == name(*index))
        {
            return Err("on DX12, NVML cannot tell cards of one model apart; use Vulkan".into());
        }
        match (by_address, library.device_count()) {
            (Ok(index), _) => Ok((library, index)),
            (_, Ok(1)) => Ok((library, 0)),
            (Err(error), _) => Err(format!("NVML cannot tell which GPU the adapter is: {error}")),
        }
    }
}

#[cfg(not(feature = "nvml"))]
mod imp {
    use crate::profiler::resources::SensorValue;

    pub(in crate::profiler::resources) struct Sensors;

    impl Sensors {
        pub fn open(_: &crate::wgpu::AdapterInfo) -> Self {
            Self
        }

        pub fn sample(&self) -> [SensorValue; 6] {
            [(); 6].map(|()| Err("this build lacks the cargo feature `nvml`".into()))
        }
    }
}
