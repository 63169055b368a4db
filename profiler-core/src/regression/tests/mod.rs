mod error_rates;
mod rare_costs;
mod remedies;
